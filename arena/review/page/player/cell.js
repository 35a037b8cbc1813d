// Draws one cell, which is 100 units square.

const paths = (...texts) => texts.map((text) => new Path2D(text));
const UNIT_SHAPES = [
  paths("M50 26a24 24 0 1 0 .1 0z", "M28 28h44v44h-44z"),
  paths("M50 21l29 29l-29 29l-29-29z", "M50 22l28 50h-56z"),
];
const RESOURCE_SHAPES = paths(
  "M0-46l26 38h-12l22 34h-28v18h-16v-18h-28l22-34h-12z",
  "M-40 10l14-36l34-12l30 26l2 34l-30 16l-36-4z",
  "M0-46l13 33l33 13l-33 13l-13 33l-13-33l-33-13l33-13z",
);
const [HATCH, ARROW, HANDOVER, FRAME, BOX] = paths(
  "M6 50L50 6M6 94L94 6M50 94L94 50", "M30 0h28M46-13l13 13l-13 13", "M26 0h48m7 0a7 7 0 1 0 0 .1",
  "M22 22h56v56h-56z", "M0 0h100v100h-100z",
);
const UNIT_SIGNS = { [PILLAGE]: "×", [TRANSFER]: "⇅" };
const TILE_SIGNS = { [BUILD_WORKER]: "W", [BUILD_CART]: "C", [RESEARCH]: "R" };

function fill(context, ink, alpha = 1, inset = 0) {
  Object.assign(context, { fillStyle: colour(ink), globalAlpha: alpha });
  context.fillRect(inset, inset, 100 - 2 * inset, 100 - 2 * inset);
  context.globalAlpha = 1;
}

/** Runs `draw` with the origin at the cell's centre, turned to face a direction. */
function fromCentre(context, [dx, dy], scale, draw) {
  context.save();
  context.translate(50, 50);
  context.rotate(Math.atan2(dy, dx));
  context.scale(scale, scale);
  draw();
  context.restore();
}

function drawResource(context, { resource, amount }) {
  const size = 0.35 + 0.6 * Math.sqrt(Math.min(amount / rules.forestCap, 1));
  context.fillStyle = colour(rules.resources[resource]);
  fromCentre(context, [1, 0], size, () => context.fill(RESOURCE_SHAPES[resource]));
}

function drawGround(context, cell) {
  if (cell.road) fill(context, "road", 0.15 + 0.4 * Math.min(cell.road / QUARTERS / rules.maxRoad, 1));
  if (cell.amount > 0) {
    fill(context, rules.resources[cell.resource], 0.2);
    drawResource(context, cell);
  }
  if (cell.city) fill(context, `city${cell.city.team}`, 1, 2);
  if (cell.city?.short > 0) Object.assign(context, { strokeStyle: colour("warning"), lineWidth: 6 }).stroke(HATCH);
}

/** `lean` is 1 if team 0 is sure to hold the cell at the end, and -1 if team 1 is. */
function drawOutlook(context, cell, lean) {
  fill(context, `city${Number(lean < 0)}`, Math.abs(lean));
  if (cell.amount > 0) drawResource(context, { ...cell, amount: 0 });
  if (!cell.city) return;
  Object.assign(context, { strokeStyle: colour(`unit${cell.city.team}`), lineWidth: 4 }).strokeRect(10, 10, 80, 80);
}

function drawUnits(context, units) {
  for (const { team, kind } of units.slice(0, 1)) {
    Object.assign(context, { fillStyle: colour(`unit${team}`), strokeStyle: colour("halo"), lineWidth: 9 });
    context.stroke(UNIT_SHAPES[team][kind]);
    context.fill(UNIT_SHAPES[team][kind]);
  }
  if (units.length > 1) write(context, units.length, 82, 81, 36, "ink");
}

/** Every unit's command is drawn, each pointing its own way. A tile's goes in the tile's corner. */
function drawCommands(context, cell) {
  for (const { verb, verdict } of cell.commands.slice(0, 1)) {
    write(context, TILE_SIGNS[verb], 19, 20, 32, verdict ? "warning" : "ink");
  }
  const commands = cell.units.flatMap((unit) => unit.commands.slice(0, 1));
  for (const { verb, verdict, a, receiver } of commands.sort((one, other) => other.verdict - one.verdict)) {
    const ink = verdict ? "warning" : "ink";
    if (verb === MOVE) {
      if (STEPS[a].some(Boolean)) fromCentre(context, STEPS[a], 1, () => line(context, ARROW, ink, 7));
    } else if (verb === BUILD_CITY) {
      line(context, FRAME, ink, 5);
    } else if (receiver && receiver.place !== cell.place) {
      const step = [xOf(receiver.place) - xOf(cell.place), yOf(receiver.place) - yOf(cell.place)];
      fromCentre(context, step, 1, () => line(context, HANDOVER, ink, 5));
    } else {
      write(context, UNIT_SIGNS[verb], 82, 20, 40, ink);
    }
  }
}
