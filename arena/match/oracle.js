// Drives the official engine without bots. Usage: node oracle.js NODE_MODULES
// Each input line is a job; each output line is its answer.
//   {"seed", "width", "height", "allCommands"} -> {"states": [protocol text, ...], "error"}
//     Optional "guests", one list a turn, puts [team, x, y, wood] workers on the map before it.
//   {"files": [replay, ...]}                   -> {"turns", "stepSeconds", "totalSeconds"}
const fs = require("fs");
const path = require("path");
const readline = require("readline");

const fromModules = require("module").createRequire(path.join(process.argv[2], "oracle.js"));
const { LuxDesign } = fromModules("@lux-ai/2021-challenge");
const { create } = require("module").createRequire(
  fromModules.resolve("@lux-ai/2021-challenge")
)("dimensions-ai");

const quiet = { activateStation: false, observe: false, loggingLevel: 0 };
const dimension = create(new LuxDesign("oracle"), quiet);
const now = () => performance.now() / 1000;

// Calls onState with the lines of each state, and returns the seconds spent stepping.
async function simulate({ seed, width, height, allCommands, guests = [] }, onState) {
  const match = await dimension.createMatch([{ file: "a", name: "a" }, { file: "b", name: "b" }], {
    seed, width, height, mapType: "random", detached: true, agentOptions: { detached: true },
    storeReplay: false, storeErrorLogs: false, debugAnnotations: true, loggingLevel: 0,
  });
  const takeLines = () => {
    const lines = match.agents[0].messages;
    match.agents.forEach((agent) => (agent.messages = []));
    return lines;
  };
  onState(takeLines().slice(2));
  const started = now();
  for (const [turn, commands] of allCommands.entries()) {
    for (const [team, x, y, wood] of guests[turn] || []) {
      match.state.game.spawnWorker(team, x, y).cargo.wood = wood;
    }
    const status = await match.step(commands);
    onState(takeLines());
    if (status === "finished") break;
  }
  const seconds = now() - started;
  dimension.matches.delete(match.id);
  return seconds;
}

async function states(job) {
  const texts = [];
  try {
    await simulate(job, (lines) => texts.push(lines.join("\n")));
    return { states: texts, error: null };
  } catch (error) {
    return { states: texts, error: String(error) };
  }
}

async function time({ files }) {
  const started = now();
  let turns = -files.length;
  let stepSeconds = 0;
  for (const file of files) {
    stepSeconds += await simulate(JSON.parse(fs.readFileSync(file)), () => turns++);
  }
  return { turns, stepSeconds, totalSeconds: now() - started };
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const job = JSON.parse(line);
    const answer = JSON.stringify(await (job.files ? time(job) : states(job)));
    await new Promise((written) => process.stdout.write(answer + "\n", written));
  }
  process.exit(0);
})();
