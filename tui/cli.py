"""The luxkit command. Only the chosen subcommand is imported, so that each starts quickly."""

import difflib
import importlib
import signal
import sys
from collections.abc import Sequence

from luxkit.arena.errors import LuxkitError
from luxkit.tui.garbage_collector import tune_garbage_collector
from luxkit.tui.output.pipes import tolerant
from luxkit.tui.output.text import print_error

COMMANDS = {
    "train": "train a DQN by self-play",
    "match": "play one game",
    "eval": "play many games between bots, and give their win rates",
    "tournament": "check a folder of submissions, play a round robin, and write a site",
    "debug": "run a bot on one turn of a game, with a debugger or a profiler",
    "watch": "watch a game or a replay in the terminal",
    "replay": "summarise replay files, or write a table or a web page",
    "report": "draw learning curves, test Q-values, or explain why a bot loses",
    "bot": "run a bot as a program, for another referee",
    "pack": "build a submission archive",
    "check": "test that a submission will play",
    "lab": "run one of the lectures' experiments",
    "ablate": "train variants of the settings with several seeds, and compare them",
    "bench": "measure the kit's speed",
}
_TRAINING_PACKAGES = {"torch", "onnx", "tensorboard"}


def main() -> None:
    tune_garbage_collector()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout, sys.stderr = tolerant(sys.stdout), tolerant(sys.stderr)
    sys.exit(run(sys.argv[1:]))


def run(args: Sequence[str]) -> int:
    """Returns the exit status."""
    try:
        status = _dispatch(args)
        sys.stdout.flush()
        return status
    except LuxkitError as error:
        print_error(str(error))
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_PACKAGES:
            raise
        print_error(f'this needs {error.name}; in the luxkit folder, run pip install -e ".[train]"')
    except OSError as error:
        print_error(
            f"{error.filename or 'a file'}: {error.strerror}; check the path and its permissions"
        )
    except KeyboardInterrupt:
        return 130
    return 1


def _dispatch(args: Sequence[str]) -> int:
    if not args or args[0] in ("-h", "--help"):
        print("usage: luxkit COMMAND [--help]\n")
        print("\n".join(f"  {name:12}{job}" for name, job in COMMANDS.items()))
        return 0
    if args[0] == "--version":
        print("luxkit", importlib.import_module("importlib.metadata").version("luxkit"))
        return 0
    if args[0] not in COMMANDS:
        close = difflib.get_close_matches(args[0], COMMANDS, n=1)
        fix = f"did you mean {close[0]}?" if close else "luxkit --help lists them"
        raise LuxkitError(f"there is no command {args[0]!r}; {fix}")
    return importlib.import_module(f"luxkit.tui.commands.{args[0]}").main(args[1:]) or 0
