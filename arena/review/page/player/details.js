// Says all that there is to say of the chosen cell, and keeps the score.

const DIRECTIONS = ["move north", "move east", "move south", "move west", "stay"];
const DEEDS = {
  [BUILD_CITY]: "build a city tile", [PILLAGE]: "pillage",
  [BUILD_WORKER]: "build a worker", [BUILD_CART]: "build a cart", [RESEARCH]: "research",
};
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const nights = (turns) => `${(turns / 10).toFixed(1)} nights`;

function commandLine({ verb, verdict, a, b, c }) {
  let text = verb === MOVE ? DIRECTIONS[a] : DEEDS[verb];
  if (verb === TRANSFER) text = `give ${c} ${rules.resources[b]} to u_${a}`;
  return verdict ? element("span", `✗ ${text}: ${rules.verdicts[verdict]}`, "warning") : element("span", `→ ${text}`);
}

function cityLines({ city, ready, commands }) {
  const turns = Math.floor(city.fuel / Math.max(city.upkeep, 1));
  let lasts = turns >= game.darkLeft[view.turn] ? ", lasts the game" : `, lasts ${nights(turns)}`;
  if (city.short > 0) lasts = `, ${city.short} short tonight`;
  return [
    element("b", `City c_${city.id}, ${counted(city.size, "tile")}, cooldown ${Math.max(ready - view.turn, 0)}`, `team${city.team}`),
    element("span", `fuel ${city.fuel}, upkeep ${city.upkeep}${view.turn < lastTurn ? lasts : ""}`, city.short > 0 ? "warning" : ""),
    ...commands.map(commandLine),
  ];
}

function unitLines(unit) {
  const { id, team, kind, cooldown, wood, coal, uranium } = unit;
  const cargo = rules.resources.filter((name) => unit[name]).map((name) => `${unit[name]} ${name}`);
  if (cargo.length && view.turn < lastTurn) {
    cargo.push(`lasts ${nights(Math.floor(wood / rules.unitUpkeep[kind]) + coal + uranium)}`);
  }
  return [
    element("b", `${game.glyphs[team][kind]} ${["Worker", "Cart"][kind]} u_${id}, cooldown ${cooldown / QUARTERS}`, `team${team}`),
    element("span", cargo.join(", ") || "no cargo"),
    ...unit.commands.map(commandLine),
  ];
}

function cellParagraphs(cell) {
  const ground = [`(${xOf(cell.place)}, ${yOf(cell.place)})`];
  if (cell.amount > 0) ground.push(`${cell.amount} ${rules.resources[cell.resource]}`);
  if (cell.road && !cell.city) ground.push(`road ${cell.road / QUARTERS}`);
  if (cell.units.length > 1) ground.push(counted(cell.units.length, "unit"));
  const labels = (drawings[view.turn]?.labels ?? []).filter(([place]) => place === cell.place);
  return [
    [element("b", ground.join(" · "))],
    ...cell.city ? [cityLines(cell)] : [],
    ...cell.units.map(unitLines),
    ...labels.map(([, team, text]) => [element("span", `${game.glyphs[team][0]} ${text}`, "note")]),
  ];
}

function drawDetails() {
  const cell = view.cells[view.hovered ?? view.chosen], missing = drawings[view.turn]?.missing;
  const paragraphs = cell ? cellParagraphs(cell) : [];
  if (view.finding && view.hovered === null) paragraphs.unshift([element("i", view.finding.text)]);
  if (!paragraphs.length) paragraphs.push([element("span", "Tap or point at a cell for its city, units and commands.", "faint")]);
  if (missing) paragraphs.push([element("small", `${counted(missing, "annotation")} of this turn did not fit in the page.`)]);
  byId("details").replaceChildren(...paragraphs.map((lines) => element("p", "", "", ...lines)));
}

function drawScore() {
  const { turn } = view, headings = ["", ...review ? ["win"] : [], ...Object.keys(game.series)];
  const rows = game.names.map((name, team) => element("tr", "", `team${team}`, ...[
    `${game.glyphs[team][0]} ${name}`,
    ...review ? [`${Math.abs(100 * team - Math.round(100 * review.chances[turn]))}%`] : [],
    ...Object.values(game.series).map((byTeam) => byTeam[team][turn]),
  ].map((text) => element("td", text))));
  byId("score").replaceChildren(element("tr", "", "", ...headings.map((text) => element("th", text))), ...rows);
  byId("turn").textContent = `Turn ${turn}/${lastTurn}  ${game.hours[turn]}`;
  byId("seek").value = turn;
}
