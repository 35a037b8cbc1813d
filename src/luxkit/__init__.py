"""Train a DQN for Lux AI Season 1, watch it, measure it and pack it."""

from pathlib import Path

# In a clone, the five packages lie at its top. The links to them beside this file serve editors and
# mypy; git on Windows checks them out as plain files, so imports do not rely on them.
_link = Path(__file__).with_name("bot")
if _link.is_symlink() or _link.is_file():
    __path__.insert(0, str(_link.parents[2]))
