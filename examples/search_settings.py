"""Searches over a rule bot's settings with Optuna, and confirms the winner on fresh maps.

pip install optuna
python examples/search_settings.py

It takes about 90 s of processor time. The best of many trials is partly the luckiest, so expect a
lower score on the fresh maps. docs/model-card.md has both.
"""

import argparse
from pathlib import Path

import optuna

import luxkit

BOT = Path(__file__).with_name("rule_bot")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=16)
parser.add_argument("--maps", type=int, default=8, help="for each trial")
parser.add_argument("--fresh-maps", type=int, default=50, help="for the winner")
flags = parser.parse_args()


def with_settings(settings: dict[str, float]) -> str:
    return f"{BOT}@" + ",".join(f"{name}={value:g}" for name, value in settings.items())


def objective(trial: optuna.Trial) -> float:
    """The score against the bot's defaults. Every trial plays the same maps."""
    trial.suggest_int("DUSK", 0, 15)
    trial.suggest_float("WORKER_SHARE", 0.2, 1, step=0.2)
    trial.suggest_int("SITE_BONUS", 0, 5)
    bot = with_settings(trial.params)
    return luxkit.evaluate(bot, BOT, maps=flags.maps, size=12, out="evals/search.jsonl").score


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=flags.trials)

# The best of many noisy scores flatters its settings, so measure them again on maps they never saw.
winner = with_settings(study.best_params)
confirmed = luxkit.evaluate(winner, BOT, maps=flags.fresh_maps, size=12, seed=flags.maps)
print(f"{study.best_params} scored {study.best_value:.1%} in the search, and on fresh maps:")
print(confirmed)
print("It is better." if confirmed.low > 0.5 else "That does not show that it is better.")
