// The legend, drawn by the board's own code, and the list of keys.

const KEYS = [
  ["Space", "play or pause"], ["← →", "one turn"], ["↑ ↓", "ten turns"], ["Home End", "first, last turn"],
  ["+ -", "faster, slower"], ["Shift ←↑↓→", "choose a cell"], ["Esc", "choose none"], ["z", "zoom"],
  ["w W", "next, previous finding"], ["e E", "next, previous event"], ["a", "bots' annotations"],
  ...review ? [["t", "forecast"]] : [], ["1 to 5", "choose a tab"], ["?", "this tab"],
  ["Tab Enter", "reach, press a button"],
];

const sampleUnit = (team, kind, ...commands) => ({ team, kind, commands: commands.map((c) => ({ verdict: 0, ...c })) });
const sampleWorker = (command) => ({ units: [sampleUnit(0, 0, command)] });
const SAMPLES = [
  ...[0, 1].flatMap((team) => [
    [`${["orange", "blue"][team]} worker`, { units: [sampleUnit(team, 0)] }],
    [`${["orange", "blue"][team]} cart`, { units: [sampleUnit(team, 1)] }],
    [`${["orange", "blue"][team]} city tile`, { city: { team } }],
  ]),
  ["city short of fuel tonight", { city: { team: 0, short: 1 } }],
  ...rules.resources.map((name, resource) => [`${name}; smaller as it runs out`, { resource, amount: rules.forestCap }]),
  ["road", { road: QUARTERS * rules.maxRoad }],
  ["several units", { units: [sampleUnit(0, 0), sampleUnit(0, 0)] }],
  ["moves", sampleWorker({ verb: MOVE, a: 1 })],
  ["collides, or is rejected", sampleWorker({ verb: MOVE, a: 1, verdict: 1 })],
  ["gives cargo to a unit", sampleWorker({ verb: TRANSFER, receiver: { place: 1 } })],
  ["gives within its cell", sampleWorker({ verb: TRANSFER })],
  ["builds a city tile", sampleWorker({ verb: BUILD_CITY })],
  ["pillages", sampleWorker({ verb: PILLAGE })],
  ["tile makes a Worker or Cart, or Researches", { city: { team: 1 }, commands: [{ verb: RESEARCH }] }],
].map(([name, cell]) => ({ name, canvas: element("canvas"), cell: { place: 0, units: [], commands: [], ...cell } }));

byId("help").append(
  element("h2", "Most city tiles at the end wins. At night, cities and units burn fuel or die."),
  element("div", "", "legend", ...SAMPLES.map(({ name, canvas }) => element("div", "", "", canvas, name))),
  element("h2", "Keys"),
  element("div", "", "legend", ...KEYS.map(([keys, effect]) => element("div", "", "", element("kbd", keys), effect))),
);

function drawLegend() {
  for (const { canvas, cell } of byId("help").hidden ? [] : SAMPLES) {
    const context = pen(canvas, 140, 140);
    context.translate(0, 20);
    fill(context, "day1");
    drawGround(context, cell);
    drawUnits(context, cell.units);
    drawCommands(context, cell);
  }
}
