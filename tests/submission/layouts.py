"""Ways that people lay a bot out. Each bot researches, which shows that it was heard."""

import pickle
import zipfile
from pathlib import Path
from typing import NamedTuple

RESEARCH = """
def research(team, updates):
    tiles = [line.split() for line in updates if line.startswith("ct %d " % team)]
    return ["r %s %s" % (tile[3], tile[4]) for tile in tiles if tile[5] == "0"]
"""
LOOP = """
if __name__ == "__main__":
    class Seen(dict): pass
    seen = Seen(updates=[])
    seen.player = int(input())
    while True:
        seen["updates"].append(input())
        if seen["updates"][-1] == "D_DONE":
            print(",".join(agent(seen, None)) + "\\nD_FINISH", flush=True)
            seen["updates"] = []
"""
RELAY = """
import os, subprocess
started = []
def forward(seen, settings):
    lines = [str(seen.player), *seen.updates[1:]] if seen.step == 0 else seen.updates
    if not started:
        home = os.path.dirname(settings["__raw_path__"])
        started.append(subprocess.Popen({command}, stdin=-1, stdout=-1, cwd=home, text=True))
    print(*lines, sep="\\n", file=started[0].stdin, flush=True)
    answer = started[0].stdout.readline().strip()
    started[0].stdout.readline()
    return answer.split(",") if answer else []
"""
SHELL_BOT = """#!/bin/sh
read team
while read kind owner city x y cooldown; do
  case "$kind $owner $cooldown" in
    "ct $team 0") answer="r $x $y" ;;
    D_DONE*) echo "$answer"; echo D_FINISH; answer= ;;
  esac
done
"""


def main_py(top="", body="", result="commands", bottom="", loop=LOOP, name="agent"):
    return f"""{top}
{RESEARCH}
def {name}(seen, settings):
    team = seen.player
    {body}
    commands = research(team, seen["updates"])
    return {result}
{bottom}
{loop}"""


def function(**parts):
    return main_py(loop="", **parts)


def relay_to_python(top):
    relay = RELAY.format(command=["python3", "child.py"])
    return {"main.py": relay, "child.py": main_py(top), "m.pkl": pickle.dumps([1], 5)}


def lay_out(files, folder):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o755 if path.read_bytes().startswith(b"#!") else 0o644)
    return Path(folder).absolute()


def archive_of(files):
    folder = lay_out(files, "unpacked")
    with zipfile.ZipFile("bot.zip", "w") as zipped:
        for name in files:
            zipped.write(folder / name, name)
    return Path("bot.zip")


class Layout(NamedTuple):
    files: dict | str
    """Or only the text of main.py."""
    plays: str
    """Of `old` and `new`, the releases of Kaggle's loader, and `cli`."""
    said: str = ""
    """Among the findings of `check`."""

    @property
    def contents(self):
        return {"main.py": self.files} if isinstance(self.files, str) else self.files


FIELDS = (
    "assert (settings.width, settings['height'], settings.seed) == (12, 12, 2021); "
    "assert (seen.globalUnitIDCount, seen.globalCityIDCount) >= (2, 2); "
    "assert seen.step > 1 or seen.reward == 10001 * seen.step; "
    "assert seen.remainingOverageTime > 3 == settings.actTimeout and not settings.annotations; "
    "settings.mapType, settings.runTimeout, settings.episodeSteps, settings.loglevel"
)
OBJECT = "class Bot:\n    def __call__(self, seen, settings): return act(seen, settings)\n"
LAYOUTS = {
    "a function and a loop": Layout(main_py(), "old new cli"),
    "only a function": Layout(function(), "old new", "does not run as a program"),
    "a function by another name": Layout(function(name="act"), "old new"),
    "a function of one argument": Layout(
        RESEARCH + "play = lambda o: research(o.player, o.updates)", "old new"
    ),
    "an imported function": Layout(
        {"main.py": "from brain import *", "brain.py": function()}, "old new"
    ),
    "a function and a self-test": Layout(
        function(name="act", bottom="if __name__ == '__main__': print('fine')"), "old new"
    ),
    "a wrapper after the agent": Layout(
        function(result="[]", bottom="def final(o, c): return research(o.player, o.updates)"),
        "old new",
    ),
    "a loop in another file": Layout(
        {"main.py": "import os\nfrom runpy import run_path as run\n"
         "_ = run(os.path.dirname(os.path.abspath(__file__)) + '/loop.py', None, '__main__')",
         "loop.py": main_py()},
        "cli",
    ),
    "a loop with no guard": Layout(
        main_py(loop=LOOP.replace('__name__ == "__main__"', "True")), "cli", "guard the loop"
    ),
    "a relay to a program": Layout(
        {"main.py": RELAY.format(command=["./run"]), "run": SHELL_BOT}, "old new"
    ),
    "a relay to Python": Layout(relay_to_python("import os"), "old new"),
    "a relay to nothing": Layout(RELAY.format(command=["./main.out"]), "", "compiles nothing"),
    "every field that the loader gives": Layout(main_py(body=FIELDS), "old new"),
    "a field that it does not": Layout(function(body="seen.seed"), "", "no attribute 'seed'"),
    "annotations that are evaluated": Layout(
        function(top="def f(x: Undefined): pass"), "", "NameError"
    ),
    "printing": Layout(function(top="print('D_FINISH')", body="print('m u_1 n')"), "old new"),
    "None for no commands": Layout(function(result="commands or None"), "old new"),
    "a tuple": Layout(main_py(result="tuple(commands)"), "cli", "a list of strings"),
    "a number in the list": Layout(function(result="[*commands, 1]"), "", "a list of strings"),
    "a wrapped list": Layout(function(result="{'submission': commands}"), "new", "1.8.12"),
    "a byte-order mark": Layout("\ufeff" + main_py(), "cli", "byte-order mark"),
    "Latin-1": Layout({"main.py": main_py("# coding: latin-1\n# é").encode("latin-1")}, "cli"),
    "a helper after the agent": Layout(
        main_py(bottom="def gap(a, b): return a[0] - b[0]"), "cli", "last callable is `gap`"
    ),
    "a quiet helper after the agent": Layout(
        main_py(bottom="def log(text): pass"), "cli", "last callable is `log`"
    ),
    "a class after the agent": Layout(
        main_py(bottom="class Seen: pass"), "cli", "last callable is `Seen`"
    ),
    "an object that is called": Layout(
        function(name="act", bottom=OBJECT + "agent = Bot()"), "new", "not a plain function"
    ),
    "__file__": Layout(main_py("HERE = __file__"), "cli", "__raw_path__"),
    "the working directory": Layout(
        {"main.py": main_py("open('w.txt').close()"), "w.txt": ""}, "cli", "another folder"
    ),
    "a lazy import": Layout(
        {"main.py": main_py(body="import helper"), "helper.py": ""},
        "cli",
        "import helper at the top",
    ),
    "a package called bot": Layout(
        {"main.py": main_py("from bot import mine"), "bot/__init__.py": "mine = 1"}, "old new cli"
    ),
    "an installed namesake": Layout(
        {"main.py": main_py("from psutil import plan"), "psutil.py": "plan = 1"},
        "cli",
        "rename yours",
    ),
    "a module left out": Layout(main_py("import lux.game"), "", "put lux in the archive"),
    "the team from updates": Layout(
        function(top="first = {}", body="team = int(first.setdefault(0, seen.updates[0]))"),
        "",
        "observation.player",
    ),
    "a swallowed error": Layout(main_py(result="[]"), "", "never sent a valid command"),
}  # fmt: skip
