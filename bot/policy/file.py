"""Opens a policy file, and runs it.

Format 1 maps rows to advantages. Format 2 also takes a `Board`, and holds the critic. Format 3 is a
user's own model, from planes to scores for each cell, and format 4 is one that also picks its
actions as in the Gymnasium environment. Features and planes added since a file was made are left
out of its input; one that has changed or gone is refused.
"""

from __future__ import annotations

import functools
import json
import os
import zlib
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from ..features.cells import CHANNEL_OF, CHANNELS, team_view
from ..features.names import FEATURE_NAMES
from ..features.planes import PLANE_NAMES, Board
from .cell_choice import picked_rows, picks_on_top, sampled
from .lookahead import MAX_PLANS
from .numpy_runtime import evaluate, folded, unknown_operators
from .onnx_file import Model, read_model
from .operators import OPERATORS
from .probes import Probes

SHIPPED_POLICY = Path(__file__).resolve().parents[1] / "policy.onnx"
ROWS_FORMAT, BOARD_FORMAT, CELLS_FORMAT, PICKS_FORMAT = 1, 2, 3, 4
OWN_MODEL_FORMATS = CELLS_FORMAT, PICKS_FORMAT
OTHER_SIZE = "plays only maps of size"
METADATA_KEY = "luxkit"
MAX_POLICY_BYTES = 100 * 2**20
CELLS_PER_BONUS = 24
"""The output `bonus` counts in units of one city tile for this many cells of the map."""
TRUE_SLOPES = 0.7, 1.4
"""Of the real effect of actions on their scores, for scores that count as Q-values."""

_Runtime = Callable[["dict[str, np.ndarray]"], "list[np.ndarray]"]


class PolicyError(Exception):
    """The message completes the sentence "the policy ..."."""


class OtherFeatures(PolicyError):
    pass


class CriticView(NamedTuple):
    """What a board policy's critic expects of some games."""

    owners: np.ndarray
    """[game, y, x, team] the chance of holding a tile there."""
    bonus: np.ndarray
    """[game] team 0's reward to come beside the lead in tiles, in city tiles."""
    win: np.ndarray
    """[game] team 0's chance to win."""


class Policy:
    """Scores rows of this code's features: the advantage of each action."""

    def __init__(self, path: Path, use_onnxruntime: bool = True, scores: bool = True) -> None:
        """Without `scores` it only gives forecasts, for which the features may have changed."""
        content, self.model, self.card = open_policy(path)
        self.sees_board = self.card["format"] != ROWS_FORMAT
        self.has_critic = self.card["format"] == BOARD_FORMAT
        self.picks_by_cell = self.card["format"] == PICKS_FORMAT
        """Whether its scores have each actor's pick on top, and no second choice is to be taken."""
        try:
            self._masked = self.picks_by_cell and bool(self.card["masked"])
            self.temperature = float(self.card["temperature"])
            self.plans = range(1, MAX_PLANS + 1).index(self.card.get("plans", 1)) + 1
            """How many it compares each turn, by looking ahead."""
            self.sizes = [int(size) for size in self.card.get("sizes", ())]
            """The only map sizes that it plays, if it does not play all."""
            least, most = TRUE_SLOPES
            self.in_tiles = least <= (self.card.get("slope") or 0) <= most
            """Whether its scores were measured to be what actions are worth in city tiles."""
            self.probes = Probes(self.card["probes"], self.sees_board)
            features = self.card["features"] if scores else {}
            differing = self.probes.differing({**self.card, "features": features})
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise PolicyError("is corrupt") from error
        if differing:
            more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
            raise OtherFeatures(f"was made for other features ({', '.join(differing[:3])}{more})")
        self._columns: Any = [FEATURE_NAMES.index(name) for name in features]
        if tuple(features) == FEATURE_NAMES:
            self._columns = slice(None)
        known = tuple(self.card["planes"]) if self.sees_board else PLANE_NAMES
        self._planes = None if known == PLANE_NAMES else list(map(PLANE_NAMES.index, known))
        try:
            self._run = (use_onnxruntime and _onnxruntime(content)) or _numpy(self.model)
            if scores:
                self.trial_scores()
        except PolicyError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower class.
            raise PolicyError(f"cannot be run ({' '.join(str(error).split())[:200]})") from error

    def __call__(self, rows: np.ndarray, board: Board | None = None) -> np.ndarray:
        if len(rows) == 0:
            return np.zeros(0, np.float32)
        if board and self.card["format"] in OWN_MODEL_FORMATS:
            return self._by_cells(board)
        if board:
            return self._on_board(rows[:, self._columns], *board[:3])[0].reshape(len(rows))
        return self._outputs(rows[:, self._columns])[0].reshape(len(rows))

    def trial_scores(self) -> np.ndarray:
        """Its output for a fixed input."""
        if self.card["format"] not in OWN_MODEL_FORMATS:
            return self(self.probes.rows[0], self.probes.boards[0])
        return self.cell_scores(self.probes.planes_of_size(self.sizes[0]))

    def cell_scores(self, planes: np.ndarray) -> np.ndarray:
        """A user's model on one team's view: [1, plane, y, x] -> [1, channel, y, x]."""
        if planes.shape[2] not in self.sizes or planes.shape[2] != planes.shape[3]:
            raise PolicyError(f"{OTHER_SIZE} {', '.join(map(str, self.sizes))}")
        known = planes if self._planes is None else planes[:, self._planes]
        scores = self._run({self.model.inputs[0]: known})[0]
        if not (scores < np.inf).all():  # Minus infinity forbids an action.
            raise PolicyError("returned NaN or infinity")
        return scores

    def forecast(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[game] team 0's chance to win, and [game, y, x, team] that of holding each cell then."""
        critic = self._critic(planes)
        return critic.win, critic.owners

    def value(self, planes: np.ndarray) -> np.ndarray:
        """[game] for team 0, in city tiles: its lead now, and all the reward to come."""
        owners, bonus, _ = self._critic(planes)
        return (owners[..., 0] - owners[..., 1]).sum((1, 2)) + bonus

    def scores_and_critic(self, rows: np.ndarray, board: Board) -> tuple[np.ndarray, CriticView]:
        """Both from one pass."""
        if len(rows) == 0:
            return np.zeros(0, np.float32), self._critic(board.planes)
        scores, *critic = self._on_board(rows[:, self._columns], *board[:3])
        return scores.reshape(len(rows)), _critic_view(*critic)

    def _critic(self, planes: np.ndarray) -> CriticView:
        if not self.has_critic:
            raise PolicyError("holds no critic, as only a board network's does")
        row, cell = np.zeros((1, len(self.card["features"])), np.float32), np.zeros(1, np.int64)
        return _critic_view(*self._on_board(row, planes, cell, cell)[1:])

    def _on_board(
        self, rows: np.ndarray, planes: np.ndarray, here: np.ndarray, there: np.ndarray
    ) -> list[np.ndarray]:
        known = planes if self._planes is None else planes.take(self._planes, axis=3)
        return self._outputs(rows, known, here, there)

    def _by_cells(self, board: Board) -> np.ndarray:
        """The model is run on one seat at a time, so it need not cope with batches."""
        game, place = np.divmod(board.here // 2, board.planes.shape[1] * board.planes.shape[2])
        seats, channel = 2 * game + board.here % 2, CHANNEL_OF.reshape(-1)[board.action]
        scores = np.empty(len(seats), np.float32)
        for seat in np.unique(seats).tolist():
            planes, rows = team_view(board.planes[seat // 2, None], seat % 2), seats == seat
            scores[rows] = self._seat_scores(planes, channel[rows], place[rows])
        return scores

    def _seat_scores(
        self, planes: np.ndarray, channel: np.ndarray, place: np.ndarray
    ) -> np.ndarray:
        """[row] for one team. A sample is drawn from the position, so that games repeat."""
        cells = self.cell_scores(planes).reshape(CHANNELS, -1)
        if not self.picks_by_cell:
            return cells[channel, place]
        noisy = sampled(cells, self.temperature, zlib.crc32(planes.data))
        picked = picked_rows(noisy, channel, place, self._masked)
        return picks_on_top(cells[channel, place], channel, picked)

    def _outputs(self, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs = self._run(dict(zip(self.model.inputs, inputs)))
        if not np.isfinite(outputs[0]).all():
            raise PolicyError("returned NaN or infinity")
        return outputs


def _critic_view(owners: np.ndarray, bonus: np.ndarray, win: np.ndarray) -> CriticView:
    sigmoid, cells = OPERATORS["Sigmoid"], owners.shape[1] * owners.shape[2]
    return CriticView(sigmoid(owners), cells / CELLS_PER_BONUS * bonus, sigmoid(win))


def open_policy(path: Path) -> tuple[bytes, Model, dict[str, Any]]:
    """The file, its graph and its card, whatever features it was made for."""
    if not path.is_file():
        raise PolicyError("is missing")
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise PolicyError(f"is over the limit of {MAX_POLICY_BYTES >> 20} MB")
    content = path.read_bytes()
    try:
        model = read_model(content)
        card = json.loads(model.metadata.get(METADATA_KEY, "null"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise PolicyError("is corrupt, or not an ONNX file") from error
    if (
        not isinstance(card, dict)
        or not {"format", "features", "probes", "temperature"} <= card.keys()
    ):
        raise PolicyError("does not say which features it was trained on")
    if card["format"] not in (ROWS_FORMAT, BOARD_FORMAT, *OWN_MODEL_FORMATS):
        raise PolicyError(f"has format {card['format']}, which needs a newer luxkit")
    return content, model, card


def _onnxruntime(content: bytes) -> _Runtime | None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError:
        return None
    onnxruntime.disable_telemetry_events()  # The host may have imported it before us.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    return functools.partial(session.run, None)


def _numpy(model: Model) -> _Runtime:
    unknown = unknown_operators(model)
    if unknown:
        raise PolicyError(f"needs {', '.join(unknown)}, which bot/policy/operators.py lacks")
    return functools.partial(evaluate, folded(model))
