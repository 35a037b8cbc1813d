// What every view draws with. Text goes in only as text nodes, or onto a canvas.

function element(tag, text = "", className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { textContent: text, className });
  made.append(...children);
  return made;
}

const colours = new Map();

/** Returns one of the style sheet's colours, in the current theme. */
function colour(name) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return colours.get(name);
}

/** Clears a canvas, and returns a context on which it is `across` by `down` units. */
function pen(canvas, across, down) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(canvas.width / across, canvas.height / down);
  return Object.assign(context, { lineJoin: "round", lineCap: "round" });
}

function write(context, text, x, y, size, ink) {
  Object.assign(context, { font: `600 ${size}px system-ui, sans-serif`, lineWidth: size / 5 });
  Object.assign(context, { textAlign: "center", textBaseline: "middle", strokeStyle: colour("halo"), fillStyle: colour(ink) });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** Draws a path with a rim, so that it shows on any ground. */
function line(context, path, ink, lineWidth) {
  Object.assign(context, { strokeStyle: colour("halo"), lineWidth: 1.9 * lineWidth }).stroke(path);
  Object.assign(context, { strokeStyle: colour(ink), lineWidth }).stroke(path);
}
