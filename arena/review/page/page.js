// Draws what content.py worked out. Text goes in only as text nodes, or onto a canvas.

const byId = (id) => document.getElementById(id);

async function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const [game, said] = await Promise.all([unpack("game"), unpack("said")]);
const { colours, review, scales, shape: [width, height] } = game;
const lastTurn = game.turns.length - 1;
const silence = { marks: [], labels: [], log: [], cut: 0 };
let turn = 0, timer = null, pointer = null;

// [turn][place] A turn shares the spots that did not change with the one before.
const boards = [];
for (const { spots } of game.turns) {
  const board = boards.at(-1)?.slice() ?? Array(width * height).fill(game.bare);
  for (const [place, ...values] of spots) {
    const fields = Object.entries(game.bare).map(([name, bare], at) => [name, values[at] ?? bare]);
    board[place] = Object.fromEntries(fields);
  }
  boards.push(board);
}

function element(tag, text = "", colour = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  made.style.color = colour;
  return made;
}

/** A context on which the canvas is `across` by `down` units, at the screen's own resolution. */
function pen(canvas, across, down) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(canvas.width / across, canvas.height / down);
  return context;
}

// The board. A cell is 100 units square.

const UNIT_SHAPES = [
  ["M50 24a26 26 0 1 0 .1 0z", "M26 26h48v48h-48z"],
  ["M50 18l32 32l-32 32l-32-32z", "M50 20l30 54h-60z"],
].map((kinds) => kinds.map((path) => new Path2D(path)));
const HATCH = new Path2D("M4 50L50 4M4 96L96 4M50 96L96 50");

function fill(context, colour, alpha = 1, inset = 0) {
  Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
  context.fillRect(inset, inset, 100 - 2 * inset, 100 - 2 * inset);
  context.globalAlpha = 1;
}

function write(context, text, x, y, size, colour) {
  Object.assign(context, { font: `600 ${size}px system-ui, sans-serif`, lineWidth: size / 6 });
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  Object.assign(context, { strokeStyle: "#121212", fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

function drawGround(context, spot, odd) {
  fill(context, colours.ground[game.nights[turn]][odd]);
  if (spot.road) fill(context, colours.road, 0.15 + 0.35 * Math.min(spot.road / scales.road, 1));
  if (spot.amount > 0) {
    const share = Math.min(spot.amount / scales.amount, 1);
    fill(context, colours.resource[spot.resource], 0.3);
    fill(context, colours.resource[spot.resource], 0.8, 46 - 38 * Math.sqrt(share));
  }
  if (spot.owner === scales.nobody) return;
  fill(context, colours.city[spot.owner], 1, 2);
  if (spot.doomed) {
    Object.assign(context, { strokeStyle: colours.doomed_city[spot.owner], lineWidth: 5 });
    context.stroke(HATCH);
  }
}

function drawOutlook(context, spot, place) {
  fill(context, review.shades[review.outlooks[turn][place]]);
  if (spot.amount > 0) fill(context, colours.resource[spot.resource], 0.9, 38);
  if (spot.owner === scales.nobody) return;
  Object.assign(context, { strokeStyle: colours.unit[spot.owner], lineWidth: 4 });
  context.strokeRect(10, 10, 80, 80);
}

function drawUnits(context, spot) {
  if (spot.units) {
    Object.assign(context, { fillStyle: colours.unit[spot.team], strokeStyle: "#121212", lineWidth: 8 });
    context.stroke(UNIT_SHAPES[spot.team][spot.kind]);
    context.fill(UNIT_SHAPES[spot.team][spot.kind]);
  }
  if (spot.units > 1) write(context, spot.units, 22, 80, 40, "#ffffff");
  if (spot.action) write(context, spot.action, 76, 24, 46, "#ffffff");
}

function drawBoard() {
  const context = pen(byId("board"), 100 * width, 100 * height);
  const at = (place, draw) => {
    context.save();
    context.translate(100 * (place % width), 100 * Math.floor(place / width));
    draw();
    context.restore();
  };
  boards[turn].forEach((spot, place) => at(place, () => {
    if (byId("territory").checked) drawOutlook(context, spot, place);
    else drawGround(context, spot, (place + Math.floor(place / width) * (width + 1)) % 2);
    drawUnits(context, spot);
  }));
  const { marks, labels } = byId("annotated").checked ? said[turn] ?? silence : silence;
  for (const [place, mark] of marks) at(place, () => write(context, mark, 50, 52, 90, colours.note));
  for (const [place, text] of labels) {
    at(place, () => write(context, text.slice(0, 24), 50, 78, Math.max(32, 2 * width), colours.note));
  }
  for (const [, , , , place] of review?.swings.filter(([when]) => when === turn) ?? []) {
    Object.assign(context, { strokeStyle: "#ffffff", lineWidth: 8 });
    at(place, () => context.strokeRect(-10, -10, 120, 120));
  }
}

function drawTip() {
  const tip = byId("tip"), box = byId("board").getBoundingClientRect();
  tip.hidden = !pointer;
  if (!pointer) return;
  const cell = (offset, length, count) => Math.min(Math.max(Math.floor(offset / length * count), 0), count - 1);
  const x = cell(pointer.x - box.x, box.width, width), y = cell(pointer.y - box.y, box.height, height);
  const place = y * width + x, spot = boards[turn][place];
  const ground = [`(${x}, ${y})`];
  if (spot.amount > 0) ground.push(`${spot.amount} ${game.resources[spot.resource]}`);
  if (spot.road) ground.push(`road ${spot.road}`);
  const things = game.turns[turn].tips.filter(([, places]) => places.includes(place));
  const labels = (said[turn] ?? silence).labels.filter(([where]) => where === place);
  tip.replaceChildren(
    element("b", ground.join("  ")),
    ...things.slice(0, 6).map(([team, , text]) => element("div", text, colours.team[team])),
    ...labels.slice(0, 3).map(([, text]) => element("div", text, colours.note)),
  );
  tip.style.left = `${Math.min(pointer.x + 14, innerWidth - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(pointer.y + 14, innerHeight - tip.offsetHeight)}px`;
}

// Graphs over the turns. Pressing or dragging on one seeks.

/** `draw` gets a context, and a function from a turn and a share of the height to a point. */
function graph(canvas, draw) {
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (event.buttons) pauseAt(Math.round(event.offsetX / canvas.clientWidth * lastTurn));
  };
  return () => {
    const { clientWidth: across, clientHeight: down } = canvas, context = pen(canvas, across, down);
    const point = (when, share) => [when / Math.max(lastTurn, 1) * across, (1 - share) * down];
    draw(context, point);
    context.fillStyle = "#ffffff";
    context.fillRect(Math.min(point(turn, 0)[0], across - 1.5), 0, 1.5, down);
  };
}

function trace(context, point, shares) {
  context.beginPath();
  shares.forEach((share, when) => context.lineTo(...point(when, share)));
}

function seriesGraph([name, byTeam]) {
  const top = Math.max(...byTeam.flat(), 1), box = element("div"), canvas = element("canvas");
  box.append(element("h2", `${name}, up to ${top.toLocaleString("en")}`), canvas);
  byId("charts").append(box);
  return graph(canvas, (context, point) => {
    context.fillStyle = "#1b2033";
    game.nights.forEach((night, when) => {
      if (night) context.fillRect(point(when, 1)[0], 0, point(1, 0)[0] + 0.5, point(0, 0)[1]);
    });
    byTeam.forEach((values, team) => {
      trace(context, point, values.map((value) => 0.02 + 0.96 * value / top));
      Object.assign(context, { strokeStyle: colours.team[team], lineWidth: 1.5 });
      context.stroke();
    });
  });
}

function drawChances(context, point) {
  context.fillStyle = colours.city[1];
  context.fillRect(0, 0, ...point(Math.max(lastTurn, 1), 0));
  trace(context, point, review.chances);
  context.lineTo(...point(lastTurn, 0));
  context.lineTo(...point(0, 0));
  context.fillStyle = colours.city[0];
  context.fill();
  context.fillStyle = "#ffffff40";
  context.fillRect(...point(0, 0.5), point(lastTurn, 0)[0], 1);
  for (const [when, team] of review.swings) {
    write(context, game.glyphs[team], ...point(when, 0.1 + 0.8 * review.chances[when]), 13, colours.unit[team]);
  }
}

// Text.

function entry([when, team, text, more]) {
  const item = element("li");
  item.append(element("span", when), element("span", game.glyphs[team], colours.team[team]), element("span", text));
  if (more) item.append(element("small", more));
  return item;
}

/** Each entry seeks to its turn, and the latest before the playhead is marked. */
function seekList(list, entries) {
  for (const each of entries) {
    const item = Object.assign(entry(each), { tabIndex: 0, onclick: () => pauseAt(each[0]) });
    item.onkeydown = (event) => event.key === "Enter" && item.click();
    list.append(item);
  }
  return () => {
    const item = list.children[entries.findLastIndex(([when]) => when <= turn)];
    if (item?.className) return;
    list.querySelector(".now")?.removeAttribute("class");
    if (!item) return;
    item.className = "now";
    if (!list.matches(":hover")) list.scrollTop = item.offsetTop - list.clientHeight / 3;
  };
}

function drawLog() {
  let entries = [];
  for (let when = Math.min(turn, said.length - 1); when >= 0 && entries.length < 50; when--) {
    const { log, cut } = said[when], lines = log.map(([team, text]) => [when, team, text]);
    if (cut) lines.push([when, log[0]?.[0] ?? 0, `${cut} more marks and lines did not fit in the page`]);
    entries = [...lines, ...entries];
  }
  byId("log").replaceChildren(...entries.map(entry));
  byId("log").scrollTop = byId("log").scrollHeight;
}

function drawScore() {
  const chance = review?.chances[turn], series = Object.values(game.series);
  const rows = [["", review ? "win" : "", ...Object.keys(game.series)]];
  game.names.forEach((name, team) => rows.push([
    `${game.glyphs[team]} ${name}`,
    review ? `${Math.abs(100 * team - Math.round(100 * chance))}%` : "",
    ...series.map((byTeam) => byTeam[team][turn]),
  ]));
  byId("score").replaceChildren(...rows.map((cells, at) => {
    const row = element("tr", "", colours.team[at - 1]);
    row.append(...cells.map((cell) => element("td", cell)));
    return row;
  }));
  byId("turn").textContent = `Turn ${turn}/${lastTurn}  ${game.turns[turn].hour}`;
  byId("seek").value = turn;
}

// Moving through the game.

const views = [drawBoard, drawTip, drawScore, drawLog, seekList(byId("events"), game.events)];
views.push(...Object.entries(game.series).map(seriesGraph));
if (review) views.push(graph(byId("chance"), drawChances), seekList(byId("swings"), review.swings));

function show(when = turn) {
  turn = Math.min(Math.max(when, 0), lastTurn);
  if (turn === lastTurn) setPlaying(false);
  views.forEach((view) => view());
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(() => show(turn + 1), 1000 / byId("speed").value) : null;
  byId("play").textContent = playing ? "Pause" : "Play";
}

function pauseAt(when) {
  setPlaying(false);
  show(when);
}

function togglePlaying() {
  if (turn === lastTurn) show(0);
  setPlaying(!timer);
}

const STEPS = { ArrowRight: 1, ArrowLeft: -1, ArrowUp: 10, ArrowDown: -10, Home: -Infinity, End: Infinity };
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey || event.target.matches("select")) return;
  if (event.key in STEPS) pauseAt(turn + STEPS[event.key]);
  else if (event.key === " " && !event.target.matches("button, [type=checkbox]")) togglePlaying();
  else return;
  event.preventDefault();
});
addEventListener("resize", () => show());
byId("play").onclick = togglePlaying;
byId("speed").onchange = () => setPlaying(Boolean(timer));
byId("seek").oninput = (event) => pauseAt(Number(event.target.value));
byId("annotated").onchange = byId("territory").onchange = drawBoard;
byId("board").onpointerdown = byId("board").onpointermove = (event) => { pointer = event; drawTip(); };
byId("board").onpointerleave = () => { pointer = null; drawTip(); };

byId("about").textContent = game.about;
byId("seek").max = lastTurn;
byId("board").style.aspectRatio = `${width} / ${height}`;
for (const part of document.querySelectorAll(".review")) part.hidden = !review;
show(parseInt(location.hash.slice(1)) || 0);
