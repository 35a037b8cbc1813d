"""The board network: a trunk that sees the board, under the rows and a critic."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.boards import tiles_held
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import PLANE_NAMES, PLANE_SCALE
from luxkit.bot.game.actions import ACTIONS, target_of
from luxkit.bot.game.state import MAX_SIZE, cell_at, x_of, y_of
from luxkit.bot.policy.critic import Forecast
from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks import board_value
from luxkit.trainer.networks.arithmetic import run_on_rows
from luxkit.trainer.networks.board_value import FIRST_CELL, OTHER, VERDICT, CriticOutput, bonus_unit
from luxkit.trainer.networks.grid import image_grid
from luxkit.trainer.networks.interface import Cloning, Credit, Network, Output
from luxkit.trainer.networks.muon import Muon
from luxkit.trainer.networks.rows import perceptron
from luxkit.trainer.networks.table_grid import table_grid
from luxkit.trainer.networks.trunk import new_trunk
from luxkit.trainer.networks.unet import new_weights
from luxkit.trainer.settings import Settings

TILES_PER_UNIT = 0.03
"""The advantage that an output of 1 stands for, at which the weights are of an ordinary size."""
_ROWS_IN_CACHE = 2048
_TARGETS = [target_of(cell_at(0, 0), action) for action in range(ACTIONS)]
_DOWN, _ACROSS = (np.array(list(map(axis, _TARGETS))) for axis in (y_of, x_of))
_TILE_PLANES = [PLANE_NAMES.index(f"tile_{team}") for team in range(2)]
_ADVANTAGE_WEIGHT, _BONUS_WEIGHT, _WIN_WEIGHT, _LEAD_WEIGHT = 1.6, 5.0, 2.0, 0.25
_MIN_ACTOR_ERROR, _MIN_LEAD_ERROR = 0.05, 0.5


class BoardNetwork(Network):
    """Its V has a part for each cell, and a unit answers mostly for those near it."""

    reads_pieces, reads_planes, freezes_baseline = False, True, True
    cloning = Cloning(
        (1.2e-2, 4e-4), updates_per_step=16, reuse=3, auxiliary_period=6, value_weight=0.08
    )
    positions_per_pass = 128

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.width = settings.trunk_width
        self.trunk = new_trunk(self.width, settings.trunk_blocks)
        self.critic = board_value.BoardCritic(self.width)
        self.body = perceptron(len(FEATURE_NAMES) + 2 * self.width, settings.hidden, nn.SiLU)
        self.head = new_weights(1, settings.hidden[-1], gain=0.05)
        self._side = MAX_SIZE if settings.offline else max(settings.sizes)
        self.part_weights = board_value.part_weights(self._side)
        self.to(self.device)

    def predict(self, frame: Frame) -> Output:
        return _BoardOutput(self, frame, max(self._side, int(frame.shapes.max())))

    def split_reward(self, reward: np.ndarray, outcome: Outcome) -> Tensor:
        side = self._side_for(outcome.before)
        owners = tiles_held(outcome.games, side)
        owners[outcome.done] = tiles_held(outcome.ended, side)
        happened = Forecast(owners, reward - outcome.lead_gained, (outcome.verdict + 1) / 2)
        return self.split_forecast(happened, outcome.before)

    def split_forecast(self, forecast: Forecast, games: np.ndarray) -> Tensor:
        held = tiles_held(games, self._side_for(games))
        return board_value.forecast_parts(forecast, held, self.device)

    def _side_for(self, games: np.ndarray) -> int:
        """Return the side of a square that these maps fit in.

        Only a recorded game that is imitated can be larger than the maps of the run.
        """
        return max(self._side, int(games["height"].max()), int(games["width"].max()))

    def optimiser(self) -> Muon:
        hidden = [
            *self.trunk.parameters(),
            *self.body.parameters(),
            self.get_parameter("critic.judge"),
        ]
        return Muon(self.parameters(), [weight for weight in hidden if weight.dim() > 1])

    @property
    def exported(self) -> nn.Module:
        return self

    def weights_in(self, file_weights: dict[str, Tensor], last_matrix: str) -> dict[str, Tensor]:
        return file_weights

    def forward(
        self, rows: Tensor, planes: Tensor, here: Tensor, there: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return a policy file's outputs for a `Board`, whose games are of one size."""
        grid = image_grid(planes)
        cells, whole = self.trunk(planes.flatten(0, 2).float(), grid)
        owners, bonus, win, _ = self.critic(cells, whole, grid)
        advantages = self.advantages(cells, rows, torch.stack([here, there], dim=1))
        return advantages, owners.reshape(*planes.shape[:3], 2), bonus, win

    def advantages(self, cells: Tensor, rows: Tensor, places: Tensor) -> Tensor:
        """Return [row] advantages. `places` is [row, 2]: `here` and `there`, as in a `Board`."""
        seen = cells.reshape(-1, self.width).index_select(0, places.flatten())
        hidden = run_on_rows(self._body, self.in_bfloat16, rows, seen.reshape(-1, 2 * self.width))
        return functional.linear(hidden, self.head).reshape(-1) * TILES_PER_UNIT

    def _body(self, rows: Tensor, cells: Tensor) -> Tensor:
        """Run the MLP, with its first layer in two parts so that the rows get no gradient."""
        first, *others = self.body
        assert isinstance(first, nn.Linear)
        for_rows, for_cells = first.weight.split([len(FEATURE_NAMES), 2 * self.width], dim=1)
        hidden = torch.addmm(functional.linear(rows, for_rows, first.bias), cells, for_cells.T)
        for each in others:
            hidden = each(hidden)
        return hidden


class _BoardOutput(Output):
    """The trunk and the critic run in float32: V adds up a rounding error from every cell."""

    def __init__(self, network: BoardNetwork, frame: Frame, side: int) -> None:
        self._network, self._frame, self._side = network, frame, side
        self._shapes, planes = tuple(zip(*frame.shapes.T.tolist(), strict=True)), frame.planes
        self._grid = table_grid(self._shapes, network.device)
        self._cells, self._whole = network.trunk(planes.float(), self._grid)
        self._held = torch.stack([planes[:, at] for at in _TILE_PLANES], dim=1) / PLANE_SCALE

    @cached_property
    def scores(self) -> Tensor:
        network, rows = self._network, self._frame.rows
        (places,) = to_device(network.device, _row_places(self._frame))
        in_parts = rows.device.type == "cpu" and not torch.is_grad_enabled()
        at_once = _ROWS_IN_CACHE if in_parts else max(len(rows), 1)
        parts = zip(rows.split(at_once), places.split(at_once), strict=True)
        return torch.cat([network.advantages(self._cells, *part) for part in parts])

    @cached_property
    def values(self) -> Tensor:
        owners, bonus, win, _ = (each.detach() for each in self._critic)
        squares = owners.new_zeros(len(self._frame) * self._side**2, 2)
        squares.index_copy_(0, self._slots, _for_team_0(owners.sigmoid() - self._held))
        scalars = torch.stack([bonus_unit(self._grid) * bonus, (win / 2).tanh()], dim=1)
        return torch.cat([scalars, squares.view(len(scalars), -1)], dim=1)

    def value_loss(self, targets: Tensor, huber_delta: float) -> Tensor:
        """Cross-entropy for the chances; squared error for the bonus, and for the cells' sum."""
        (owners, bonus, win, _), grid = self._critic, self._grid
        gains = targets[:, FIRST_CELL:].reshape(-1, 2).index_select(0, self._slots)
        wanted = (self._held + _for_team_0(gains)).clamp(0, 1)
        wins = (targets[:, VERDICT].clamp(-1, 1) + 1) / 2
        lead_error = grid.total(_for_team_0(owners.sigmoid() - wanted)).sum(1)
        error_scale = _error_scale(lead_error.detach(), self._scales, _MIN_LEAD_ERROR)
        return self._per_actor * (
            grid.total(_cross_entropy(owners, wanted)).sum(1)
            + _WIN_WEIGHT * _cross_entropy(win, wins)
            + _BONUS_WEIGHT * (bonus - targets[:, OTHER] / bonus_unit(grid)).square()
            + _LEAD_WEIGHT * (lead_error / error_scale).square()
        )

    def credit(self, errors: Tensor) -> Credit:
        """Give each actor mostly the TD errors near it.

        A large map has many more actors, and would drown the small ones, so each counts less.
        """
        own = board_value.local_credit(errors, self._frame, self._critic.bonus_slope.detach())
        scales = self._scales[to_device(errors.device, self._frame.actor_positions)[0]]
        error_scale = _error_scale(own, scales, _MIN_ACTOR_ERROR)
        return Credit(
            own, self._per_actor * _ADVANTAGE_WEIGHT / TILES_PER_UNIT / scales / error_scale
        )

    @cached_property
    def _critic(self) -> CriticOutput:
        return self._network.critic(self._cells, self._whole, self._grid)

    @cached_property
    def _slots(self) -> Tensor:
        return board_value.cell_slots(self._shapes, self._side, self._network.device)

    @property
    def _scales(self) -> Tensor:
        """[position] the map's width, in units of the smallest."""
        return self._grid.cells[:, 0].sqrt() / 12

    @property
    def _per_actor(self) -> float:
        """Turns a mean over positions into one over actors, as the imitation loss is."""
        return len(self._frame) / max(len(self._frame.actors.seat), len(self._frame))


def _row_places(frame: Frame) -> np.ndarray:
    """[row, 2] the actor's cell and the one that its action leads to, as `2 * place + team`."""
    areas, actors, actor = frame.shapes.prod(axis=1), frame.actors, frame.row_actors
    position, team = np.divmod(actors.seat, 2)
    width = frame.shapes[position, 1]
    here = (2 * ((areas.cumsum() - areas)[position] + actors.y * width + actors.x) + team)[actor]
    step = _DOWN[frame.row_actions] * width[actor] + _ACROSS[frame.row_actions]
    return np.stack([here, here + 2 * step], axis=1)


def _for_team_0(by_team: Tensor) -> Tensor:
    return torch.stack([by_team[:, 0], -by_team[:, 1]], dim=1)


def _cross_entropy(logits: Tensor, chances: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, chances, reduction="none")


def _error_scale(errors: Tensor, scales: Tensor, least: float) -> Tensor:
    """The errors' root mean square, taken to grow with the map's width.

    Dividing by it keeps the losses in balance while the errors grow with the horizon.
    """
    mean_square = (errors / scales).square().sum() / max(len(errors), 1)
    return scales * (mean_square.sqrt() + least)
