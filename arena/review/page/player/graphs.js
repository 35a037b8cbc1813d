// Graphs over the turns.

/** A tap, a click or a sideways drag seeks. A finger that moves up or down only scrolls. */
function seekOnTouch(canvas) {
  const seek = (event) => pauseAt(Math.round(event.offsetX / canvas.clientWidth * lastTurn));
  let start = null, dragging = false;
  canvas.onclick = seek;
  canvas.onpointerdown = (event) => { start = event; dragging = false; };
  canvas.onpointermove = (event) => {
    if (!start || !event.buttons) return;
    dragging ||= Math.abs(event.x - start.x) > Math.max(8, 2 * Math.abs(event.y - start.y));
    if (dragging) seek(event);
  };
  canvas.onpointerleave = () => { start = null; };
}

/** Adds a graph. `draw` gets a context, and a function from a turn and a share of the height to a point. */
function addGraph(parent, title, draw) {
  const canvas = element("canvas", "", "graph");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  parent.append(element("h2", title), canvas);
  seekOnTouch(canvas);
  return () => {
    const { clientWidth: across, clientHeight: down } = canvas;
    if (!across) return;
    const context = pen(canvas, across, down);
    const point = (turn, share) => [turn / Math.max(lastTurn, 1) * across, (1 - share) * down];
    draw(context, point);
    context.fillStyle = colour("ink");
    context.fillRect(Math.min(point(view.turn, 0)[0], across - 1.5), 0, 1.5, down);
  };
}

function trace(context, point, shares) {
  context.beginPath();
  shares.forEach((share, turn) => context.lineTo(...point(turn, share)));
}

function addSeries(parent, name) {
  const byTeam = game.series[name], top = Math.max(...byTeam.flat(), 1);
  const title = `${name[0].toUpperCase()}${name.slice(1)}, up to ${top.toLocaleString("en")}`;
  return addGraph(parent, title, (context, point) => {
    context.fillStyle = colour("dusk");
    game.nights.forEach((night, turn) => {
      if (night) context.fillRect(point(turn, 1)[0], 0, point(1, 0)[0] + 1, point(0, 0)[1]);
    });
    byTeam.forEach((values, team) => {
      trace(context, point, values.map((value) => 0.02 + 0.96 * value / top));
      Object.assign(context, { strokeStyle: colour(`team${team}`), lineWidth: 1.8 }).stroke();
    });
  });
}

function drawChances(context, point) {
  context.fillStyle = colour("city1");
  context.fillRect(0, 0, ...point(Math.max(lastTurn, 1), 0));
  trace(context, point, review.chances);
  context.lineTo(...point(lastTurn, 0));
  context.lineTo(...point(0, 0));
  Object.assign(context, { fillStyle: colour("city0") }).fill();
  Object.assign(context, { fillStyle: colour("ink"), globalAlpha: 0.3 }).fillRect(...point(0, 0.5), point(lastTurn, 0)[0], 1);
  context.globalAlpha = 1;
  for (const [turn, team] of review.swings) {
    write(context, game.glyphs[team][0], ...point(turn, 0.1 + 0.8 * review.chances[turn]), 13, `unit${team}`);
  }
}

const graphs = [
  review ? addGraph(byId("overview"), "Chance to win", drawChances) : addSeries(byId("overview"), "tiles"),
  ...Object.keys(game.series).map((name) => addSeries(byId("charts"), name)),
];
