// The review, the events and the log.

const LOG_LINES = 400;

function entry(tag, { turn, team, text, cost, advice }) {
  const made = element(tag, "", "entry", element("span", turn), element("span", game.glyphs[team][0], `team${team}`), element("span", text));
  if (cost) made.append(element("b", cost));
  if (advice) made.append(element("small", advice));
  return made;
}

/** Adds a button for each finding, which shows its turn and place. Returns the findings. */
function addFindings(parent, rows) {
  return rows.map(([turn, team, place, cost, text, advice]) => {
    const finding = { turn, team, place, cost, text, advice };
    finding.button = parent.appendChild(entry("button", finding));
    finding.button.onclick = () => {
      pauseAt(turn, finding);
      byId("stage").scrollIntoView({ block: "nearest" });
    };
    return finding;
  });
}

const findings = Object.entries(game.outline).flatMap(([heading, rows]) => {
  byId("findings").append(element("h2", heading));
  return addFindings(byId("findings"), rows);
}).sort((one, other) => one.turn - other.turn);
byId("findings").append(element("h2", findings.length
  ? "Costs are estimates, in city tiles. Choose a line to see its turn."
  : "The review found no mistakes."));

const events = addFindings(byId("events"), game.events);
if (!events.length) byId("events").append(element("p", "Nothing of note happened.", "faint"));

/** Marks the finding that was picked, and keeps the latest event in view. */
function markLists() {
  for (const finding of findings) finding.button.classList.toggle("now", finding === view.finding);
  const list = byId("events"), marked = list.querySelector(".now");
  const latest = (events.includes(view.finding) ? view.finding : events.findLast(({ turn }) => turn <= view.turn))?.button;
  if (list.hidden || latest === marked) return;
  marked?.classList.remove("now");
  latest?.classList.add("now");
  if (latest && !list.matches(":hover, :focus-within")) list.scrollTop = latest.offsetTop - list.clientHeight / 3;
}

let logShownTo = null;

/** Shows all of this turn's lines, below those that came just before. */
function drawLog() {
  const panel = byId("log");
  if (panel.hidden || logShownTo === view.turn) return;
  logShownTo = view.turn;
  const end = log.findLastIndex(([turn]) => turn <= view.turn) + 1;
  const start = Math.max(log.findLastIndex(([turn]) => turn < view.turn) + 1 - LOG_LINES, 0);
  panel.replaceChildren(...log.slice(start, end).map(([turn, team, text]) => {
    const made = entry("div", { turn, team, text });
    made.classList.toggle("now", turn === view.turn);
    return made;
  }));
  if (start) panel.prepend(element("p", `Step back for the ${counted(start, "line")} before these.`, "faint"));
  if (!end) {
    const next = log.length ? `The first line comes on turn ${log[0][0]}.` : "This page has no stderr, notes or rejected commands.";
    panel.append(element("p", next, "faint"));
  }
  panel.scrollTop = panel.scrollHeight;
}
