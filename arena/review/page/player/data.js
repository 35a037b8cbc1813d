// Unpacks what content.py, tables.py and output.py worked out, and looks up any turn.

const byId = (id) => document.getElementById(id);

async function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const [game, drawings, log] = await Promise.all(["game-data", "drawings-data", "log-data"].map(unpack));
const { review, rules, shape: [width, height] } = game;
const lastTurn = game.hours.length - 1;

// As in bot/game/commands.py.
const [MOVE, BUILD_CITY, PILLAGE, TRANSFER, BUILD_WORKER, BUILD_CART, RESEARCH] = Array(7).keys();
const STEPS = [[0, -1], [1, 0], [0, 1], [-1, 0], [0, 0]];
const QUARTERS = 4;

/** Returns a table's rows, in a list for each value of the column `key`. */
function grouped(columns, key) {
  const groups = new Map(), names = Object.keys(columns);
  let row = {};
  columns.id.forEach((_, at) => {
    row = { ...row };
    for (const name of names) row[name] = (row[name] ?? 0) + columns[name][at];
    if (!groups.has(row[key])) groups.set(row[key], []);
    groups.get(row[key]).push(row);
  });
  return groups;
}

const histories = ["cells", "cities", "units"].map((name) => [...grouped(game.tables[name], "id").values()]);
const commandsByTurn = grouped(game.tables.commands, "turn");

/** Returns a turn's cells by place, each with its city, its units and their commands. */
function cellsAt(turn) {
  const [grounds, cities, units] = histories.map((things) =>
    things.map((rows) => rows.findLast((row) => row.turn <= turn)));
  const standing = new Map(cities.map((city) => {
    const short = turn < lastTurn ? city.upkeep * game.darkTonight[turn] - city.fuel : 0;
    return [city.id, { ...city, short }];
  }));
  const actors = new Map(), cells = grounds.map((ground, place) => {
    const cell = { ...ground, place, city: standing.get(ground.city), units: [], commands: [] };
    actors.set(-1 - place, cell);
    return cell;
  });
  for (const unit of units.filter(({ place }) => place >= 0)) {
    actors.set(unit.id, { ...unit, commands: [] });
    cells[unit.place].units.push(actors.get(unit.id));
  }
  for (const command of commandsByTurn.get(turn) ?? []) {
    const receiver = command.verb === TRANSFER ? actors.get(command.a) : null;
    actors.get(command.id)?.commands.push({ ...command, receiver });
  }
  return cells;
}

const xOf = (place) => place % width, yOf = (place) => Math.floor(place / width);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** What is on show. `chosen` and `hovered` are places, and `finding` is the entry that was picked. */
const view = { turn: 0, cells: [], chosen: null, hovered: null, finding: null, zoom: false, annotated: true, territory: false };
