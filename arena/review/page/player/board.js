// Draws the board, or the part of it around the chosen cell.

const ZOOMED_CELLS = 10;

/** Returns the cells in view. */
function boardWindow() {
  const scale = view.zoom ? Math.min(ZOOMED_CELLS / width, 1) : 1;
  const across = width * scale, down = height * scale;
  const centre = view.chosen ?? view.cells.find((cell) => cell.units.length)?.place ?? 0;
  const left = clamp(xOf(centre) - Math.floor(across / 2), 0, width - across);
  return { left, top: clamp(yOf(centre) - Math.floor(down / 2), 0, height - down), across, down };
}

function placeUnder({ clientX, clientY }) {
  const box = byId("board").getBoundingClientRect(), { left, top, across, down } = boardWindow();
  const x = clamp(Math.floor(left + (clientX - box.x) / box.width * across), 0, width - 1);
  return clamp(Math.floor(top + (clientY - box.y) / box.height * down), 0, height - 1) * width + x;
}

function drawBoard() {
  const { left, top, across, down } = boardWindow(), context = pen(byId("board"), 100 * across, 100 * down);
  const sky = game.nights[view.turn] ? "night" : "day";
  const at = (place, draw) => {
    context.save();
    context.translate(100 * (xOf(place) - left), 100 * (yOf(place) - top));
    draw();
    context.restore();
  };
  context.fillStyle = colour(`${sky}0`);
  context.fillRect(0, 0, 100 * across, 100 * down);
  view.cells.forEach((cell, place) => at(place, () => {
    if ((xOf(place) + yOf(place)) % 2) fill(context, `${sky}1`);
    if (view.territory) drawOutlook(context, cell, review.outlooks[view.turn][place] / review.even - 1);
    else drawGround(context, cell);
    drawUnits(context, cell.units);
  }));
  view.cells.forEach((cell, place) => at(place, () => drawCommands(context, cell)));
  const { marks = [], labels = [] } = (view.annotated && drawings[view.turn]) || {};
  for (const [place, mark] of marks) at(place, () => write(context, mark, 50, 52, 90, "note"));
  for (const [place, , text] of labels) {
    const shown = text.length > 24 ? `${text.slice(0, 23)}…` : text;
    at(place, () => write(context, shown, 50, 78, Math.max(32, 2 * across), "note"));
  }
  if (view.chosen !== null) at(view.chosen, () => line(context, BOX, "ink", Math.max(5, across / 2)));
}
