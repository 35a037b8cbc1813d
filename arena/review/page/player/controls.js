// Connects the buttons, the pointer and the keys, and starts the page.

const tabs = [...byId("tabs").children];

function choosePanel(name) {
  for (const tab of tabs) {
    tab.setAttribute("aria-pressed", tab.dataset.panel === name);
    byId(tab.dataset.panel).hidden = tab.dataset.panel !== name;
  }
  logShownTo = null;
  redraw();
}

function toggle(name) {
  if (byId(name).hidden) return;
  byId(name).setAttribute("aria-pressed", view[name] = !view[name]);
  redraw();
}

function choose(place) {
  Object.assign(view, { chosen: place, hovered: null, finding: null });
  redraw();
}

function moveChoice([dx, dy]) {
  const from = view.chosen ?? Math.floor(height / 2) * width + Math.floor(width / 2);
  choose(clamp(yOf(from) + dy, 0, height - 1) * width + clamp(xOf(from) + dx, 0, width - 1));
}

function setDark(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  colours.clear();
  redraw();
}

const step = (turns) => () => pauseAt(view.turn + turns);
const changeSpeed = (notches) => () => setSpeed(SPEEDS[SPEEDS.indexOf(speed) + notches]);
const ARROWS = ["ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft"];
const ACTIONS = {
  " ": togglePlaying, ArrowRight: step(1), ArrowLeft: step(-1), ArrowUp: step(10), ArrowDown: step(-10),
  Home: step(-Infinity), End: step(Infinity), "+": changeSpeed(1), "=": changeSpeed(1), "-": changeSpeed(-1),
  w: () => stepThrough(findings, 1), W: () => stepThrough(findings, -1),
  e: () => stepThrough(events, 1), E: () => stepThrough(events, -1),
  z: () => toggle("zoom"), a: () => toggle("annotated"), t: () => toggle("territory"),
  Escape: () => choose(null), "?": () => choosePanel("help"),
  ...Object.fromEntries(tabs.map((tab, at) => [at + 1, () => tab.click()])),
};

// These keys work wherever the focus is, so it is Enter that presses a button. The browser keeps all others.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey || !Object.hasOwn(ACTIONS, event.key)) return;
  event.preventDefault();
  if (event.shiftKey && ARROWS.includes(event.key)) moveChoice(STEPS[ARROWS.indexOf(event.key)]);
  else ACTIONS[event.key]();
});
addEventListener("keyup", (event) => { if (event.key === " ") event.preventDefault(); });
addEventListener("resize", redraw);

byId("play").onclick = togglePlaying;
byId("back").onclick = step(-1);
byId("forward").onclick = step(1);
byId("seek").oninput = (event) => pauseAt(Number(event.target.value));
byId("speed").onclick = () => setSpeed(SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length]);
for (const name of ["zoom", "annotated", "territory"]) byId(name).onclick = () => toggle(name);
for (const tab of tabs) tab.onclick = () => choosePanel(tab.dataset.panel);

byId("board").onclick = (event) => choose(placeUnder(event));
byId("board").onpointermove = (event) => {
  if (event.pointerType !== "mouse") return;
  view.hovered = placeUnder(event);
  drawDetails();
};
byId("board").onpointerleave = () => { view.hovered = null; drawDetails(); };

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setDark(prefersDark.matches);
byId("theme").onclick = () => setDark(document.documentElement.dataset.theme !== "dark");

byId("about").textContent = game.about;
byId("seek").max = lastTurn;
byId("board").style.aspectRatio = `${width} / ${height}`;
byId("territory").hidden = !review;
byId("annotated").hidden = !Object.keys(drawings).length;
setSpeed();
show(addressedTurn());
setDark(prefersDark.matches);
choosePanel("findings");
