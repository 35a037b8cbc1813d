// Moves through the game, and keeps the address in step.

const SPEEDS = [2, 5, 10, 30], ADDRESS_MILLISECONDS = 350;
let timer = null, speed = 10, addressTimer = null;

function redraw() {
  for (const draw of [drawBoard, drawDetails, drawScore, markLists, drawLog, drawLegend, ...graphs]) draw();
}

function show(turn, finding = null) {
  view.turn = clamp(turn, 0, lastTurn);
  Object.assign(view, { cells: cellsAt(view.turn), finding, chosen: finding ? finding.place : view.chosen });
  if (view.turn === lastTurn) setPlaying(false);
  redraw();
  addressTimer ??= setTimeout(writeAddress, ADDRESS_MILLISECONDS);  // Safari refuses many changes in a row.
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(() => show(view.turn + 1), 1000 / speed) : null;
  byId("play").textContent = playing ? "Pause" : "Play";
}

function pauseAt(turn, finding = null) {
  setPlaying(false);
  show(turn, finding);
}

function togglePlaying() {
  if (view.turn === lastTurn) show(0);
  setPlaying(!timer);
}

function setSpeed(turnsPerSecond = speed) {
  speed = turnsPerSecond;
  byId("speed").textContent = `${speed} turns/s`;
  setPlaying(Boolean(timer));
}

/** Shows the next or previous of some findings, which are in order of time. */
function stepThrough(list, direction) {
  const at = list.indexOf(view.finding), ahead = ({ turn }) => (turn - view.turn) * direction >= 0;
  const next = at >= 0 ? list[at + direction] : direction > 0 ? list.find(ahead) : list.findLast(ahead);
  if (next) pauseAt(next.turn, next);
}

const addressedTurn = () => parseInt(location.hash.slice(1)) || 0;

/** A notebook's frame has no address of its own. */
function writeAddress() {
  addressTimer = null;
  if (location.protocol !== "about:" && addressedTurn() !== view.turn) history.replaceState(null, "", `#${view.turn}`);
}

addEventListener("hashchange", () => pauseAt(addressedTurn()));
