"""What a run begins from: where `--init` points, what comes with it, and whom to credit."""

from dataclasses import asdict
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.arena.match.bots import BUILT_IN_NAMES, POLICIES, Bot, find_bot, name_of
from luxkit.arena.replay.privacy import shortest_name
from luxkit.bot.policy.reading import Card, PolicyError, open_policy
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.migration import RUN_FORMAT, migrated_settings
from luxkit.trainer.settings import Changes, Settings
from luxkit.trainer.validation import SETTING_TYPES, typed

SHAPE = ("network", "hidden", "activation", "late_scale", "trunk_width", "trunk_blocks")
"""The settings that give a policy's weights their meaning."""
_PLAY = ("temperature", "play_temperature", "plans")
_NO_IMITATION = {"demo_weight": 0.0}
"""A copy of a policy's values has true Q-values, so no imitation loss goes beside Q-learning."""


def init_path(init: str) -> Path:
    """The policy file or run folder that `--init` names."""
    return POLICIES.get(init) or expand_path(init)


def settings_of_source(changes: Changes) -> Changes:
    """Return the settings that come with the `init` policy or the teacher among the changes."""
    if changes.get("init"):
        return inherited_settings(changes["init"])
    teacher = find_bot(changes["teacher"]) if changes.get("teacher") else None
    if not (teacher and teacher.has_values):
        return {}
    theirs = card_settings(teacher.policy().card)
    return {name: getattr(theirs, name) for name in ("network", "hidden", *_PLAY)} | _NO_IMITATION


def inherited_settings(init: str) -> Changes:
    """Return the settings under which those weights play as they did, and their last discount."""
    path, names = init_path(init), [*SHAPE, *_PLAY]
    if path.suffix == ".onnx":
        theirs = _settings_of_file(path)
    elif stored := RunFolder(path).stored_settings():
        theirs, names = stored, [*names, "critic_hidden"]
    else:
        raise LuxkitError(f"{path} is not a run; give --init dqn, a run's folder or a .onnx policy")
    return {name: getattr(theirs, name) for name in names} | {"first_gamma": theirs.gamma}


def _settings_of_file(path: Path) -> Settings:
    try:
        return card_settings(open_policy(path).card)
    except PolicyError as error:
        raise LuxkitError(f"the policy {path} {error}; give --init another") from error
    except (LookupError, TypeError) as error:
        raise LuxkitError(
            f"{path} was not made by luxkit train; copy it with --teacher in place of --init"
        ) from error


def run_format_of(card: Card) -> int:
    """The format of the settings in a policy's card, which the first two did not state."""
    return int(card.get("run_format", 1 if "rules_share" in card["settings"] else 2))


def card_settings(card: Card) -> Settings:
    """The settings that trained a policy, in today's terms."""
    played_at = {"play_temperature": card["temperature"]}
    stored, _ = migrated_settings(card["settings"] | played_at, run_format_of(card))
    known = {name: value for name, value in stored.items() if name in SETTING_TYPES}
    return Settings(**typed(known, SETTING_TYPES, "in the policy's card"))


def settings_card(settings: Settings) -> Card:
    """The settings for a policy's card. A policy is passed around; the user's paths are not."""
    recipe = asdict(settings)
    recipe |= {name: _short(recipe[name]) for name in ("demos", "init", "teacher", "opponent")}
    recipe["rivals"] = list(map(_short, recipe["rivals"]))
    return {"run_format": RUN_FORMAT, "plans": settings.plans, "settings": recipe}


def card_of(source: str) -> Card:
    """Return the card of the policy behind an `--init` or a teacher, or an empty one."""
    path = init_path(source)
    try:
        return open_policy(path / "policy.onnx" if path.is_dir() else path).card
    except PolicyError:
        return {}


def new_lineage(settings: Settings) -> list[str]:
    """Sentences on what a new run begins from, and on what that began from in its turn."""
    source = settings.init or settings.teacher
    earlier = lineage(card_of(source)) if source else []
    renamed = [line.replace("It", _short(source), line.startswith("It ")) for line in earlier]
    return lineage(settings_card(settings)) + renamed


def lineage(card: Card) -> list[str]:
    """Sentences on what a policy was started from. One that was trained from nothing has none."""
    if "lineage" in card:
        return list(map(str, card["lineage"]))
    recipe = card.get("settings", {})
    players = " and ".join(recipe.get("teams", ())) or "the winners"
    sentences = {
        "init": "It began with the weights of {}.",
        "teacher": "It began as a copy of {}.",
        "demos": "It learnt from the play of {1} in the recorded games of {0}.",
    }
    return [text.format(recipe[key], players) for key, text in sentences.items() if recipe.get(key)]


def origin_of(found: Bot) -> list[str]:
    """The lineage of a bot's policy, and whether it is only what its run began from."""
    card = card_of(str(found.path)) if found.kind in ("policy", "saved run") else {}
    init = card.get("settings", {}).get("init")
    is_unchanged = init and card.get("turns") == 0
    return lineage(card) + [f"It is still {init}, with no training of yours."] * bool(is_unchanged)


def _short(name: str) -> str:
    """A built-in policy's name, or else the last part of the path that says anything."""
    if name in BUILT_IN_NAMES or not name:
        return name
    return shortest_name(name_of(expand_path(name).resolve()))
