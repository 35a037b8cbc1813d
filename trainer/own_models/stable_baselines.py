"""The actor of a Stable-Baselines3 model, with all that stood between it and the environment."""

import gc
import math
from collections.abc import Iterator

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecEnv,
    VecEnvWrapper,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)
from torch import Tensor, nn

from luxkit.arena.env.spaces import action_space
from luxkit.arena.errors import LuxkitError
from luxkit.bot.features.cells import CHANNELS, FIRST_CHANNEL, PLANES
from luxkit.bot.features.planes import PLANE_SCALE
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.trainer.own_models.positions import positions
from luxkit.trainer.own_models.scorer import NoScores, Scorer, evaluating

_MOVE_IT = "do that work in the policy's features extractor, and train again"


class Actor(nn.Module):
    """Planes to the policy's logits, which run over y, then x, then the channels."""

    def __init__(self, policy: BasePolicy, size: int, normalizers: list[VecNormalize]) -> None:
        super().__init__()
        self.features = policy.get_submodule("pi_features_extractor")
        self.hidden = policy.get_submodule("mlp_extractor")
        self.head = policy.get_submodule("action_net")
        self.normalize = nn.Sequential(*map(_Normalize, normalizers))
        self.size, self.shape = size, policy.observation_space.shape or ()
        self.masked = any("Maskable" in kind.__name__ for kind in type(policy).__mro__)

    def observe(self, planes: Tensor) -> Tensor:
        """The observation that the policy is given."""
        if planes.shape[2] != self.size:
            raise NoScores(f"does not fit, as it was trained on {self.size}x{self.size}")
        return self.normalize(planes.reshape(1, *self.shape))

    def forward(self, planes: Tensor) -> Tensor:
        latent = self.hidden.forward_actor(self.features(self.observe(planes)))  # type: ignore[operator]
        return self.head(latent).reshape(1, self.size, self.size, CHANNELS).permute(0, 3, 1, 2)


class _Normalize(nn.Module):
    """What VecNormalize does to an observation, with its statistics as they now are."""

    def __init__(self, source: VecNormalize) -> None:
        super().__init__()
        statistics = source.obs_rms
        assert not isinstance(statistics, dict)
        self.mean: Tensor = torch.tensor(statistics.mean).float()
        self.deviation: Tensor = torch.tensor(np.sqrt(statistics.var + source.epsilon)).float()
        self.limit: float = float(source.clip_obs)

    def forward(self, observation: Tensor) -> Tensor:
        shift, scale = (each.reshape(observation.shape) for each in (self.mean, self.deviation))
        return ((observation - shift) / scale).clamp(-self.limit, self.limit)


def actor_of(model: object) -> Actor | None:
    """The actor of an algorithm or a policy, and None for any other part of the library."""
    if isinstance(model, BasePolicy):
        policy, algorithm = model, _algorithm_of(model)
    elif isinstance(model, BaseAlgorithm):
        policy, algorithm = model.policy, model
    else:
        return None
    size = _size_of(policy)
    normalizers = _normalizers(algorithm, size) if algorithm else []
    _check_spaces(policy, size)
    actor = Actor(policy, size, normalizers)
    _check_predictions(actor, policy)
    return actor


def _algorithm_of(policy: BasePolicy) -> BaseAlgorithm | None:
    """The algorithm that owns a policy, and knows its environment. The policy has no link to it."""
    algorithms = (each for each in gc.get_objects() if issubclass(type(each), BaseAlgorithm))
    return next((each for each in algorithms if getattr(each, "policy", None) is policy), None)


def _size_of(policy: BasePolicy) -> int:
    """The map size that an actor-critic without memory acts on. Any other policy is refused."""
    name = type(policy).__name__
    if hasattr(policy, "lstm_actor"):
        raise LuxkitError(
            f"{name} has an LSTM, which remembers earlier turns, and a policy file cannot; "
            "train PPO or MaskablePPO"
        )
    if not hasattr(policy, "pi_features_extractor"):
        raise LuxkitError(f"{name} is not an actor-critic policy; train PPO, MaskablePPO or A2C")
    for size in MAP_SIZES:
        if policy.action_space == action_space(size):
            return size
    raise LuxkitError(
        "the policy's actions are not those of Lux-v0 on a map of 12, 16, 24 or 32; "
        "train it with no action wrapper, or export a module that gives scores for each cell"
    )


def _check_spaces(policy: BasePolicy, size: int) -> None:
    space = policy.observation_space
    if math.prod(space.shape or ()) != len(PLANES) * size**2:
        seen = list(space.shape) if space.shape else type(space).__name__
        raise LuxkitError(f"the policy observes {seen}, and not one turn's planes; {_MOVE_IT}")


def _normalizers(algorithm: BaseAlgorithm, size: int) -> list[VecNormalize]:
    """The VecNormalize wrappers, innermost first. Others that change the game are refused."""
    normalizers, env = list[VecNormalize](), algorithm.get_env()
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecNormalize):
            normalizers[:0] = [env] if env.norm_obs else []
        elif not isinstance(env, VecMonitor | VecCheckNan | VecVideoRecorder):
            _check_same_space(env)
        env = env.venv
    if env:
        _check_wrappers(env, size)
    _check_last_observation(algorithm, normalizers)
    return normalizers


def _check_same_space(wrapper: VecEnvWrapper) -> None:
    if wrapper.observation_space != wrapper.venv.observation_space:
        raise _changed_by(type(wrapper).__name__, "observation")


def _check_wrappers(env: VecEnv, size: int) -> None:
    """Refuses a Gymnasium wrapper that changes observations or actions, but for their shape."""
    planes, actions = positions(size)[2].planes[0], np.arange(2 * size**2) % 4
    for wrapper in _wrappers(env):
        name = type(wrapper).__name__
        if isinstance(wrapper, gymnasium.ObservationWrapper):
            shape = wrapper.env.observation_space.shape or ()
            if hasattr(wrapper, "obs_rms") or not _is_same(
                wrapper.observation(planes.reshape(shape).copy()), planes
            ):
                raise _changed_by(name, "observation")
        elif isinstance(wrapper, gymnasium.ActionWrapper):
            if not _is_same(wrapper.action(actions.copy()), actions):
                raise _changed_by(name, "action")
        elif wrapper.observation_space != wrapper.env.observation_space:
            raise _changed_by(name, "observation")


def _wrappers(env: VecEnv) -> Iterator[gymnasium.Wrapper]:
    """Yield the first game's wrappers, innermost first, unless they are in another process."""
    found, inner = [], env.envs[0] if isinstance(env, DummyVecEnv) else None
    while isinstance(inner, gymnasium.Wrapper):
        found.append(inner)
        inner = inner.env
    return reversed(found)


def _is_same(changed: object, original: np.ndarray) -> bool:
    return isinstance(changed, np.ndarray) and np.array_equal(changed.ravel(), original.ravel())


def _changed_by(wrapper: str, what: str) -> LuxkitError:
    return LuxkitError(f"{wrapper} changes each {what}, and cannot be exported; {_MOVE_IT}")


def _check_last_observation(algorithm: BaseAlgorithm, normalizers: list[VecNormalize]) -> None:
    """Refuses a model whose last observation, which is saved with it, shows a wrapper unseen."""
    last, unnormalized = algorithm._last_obs, algorithm._last_original_obs
    if _are_planes(last):
        return
    current = algorithm.get_vec_normalize_env()
    is_blank = any(getattr(each.obs_rms, "count", 0) < 1 for each in normalizers)
    if unnormalized is not None and (is_blank or not current):
        raise LuxkitError(
            "the model was trained behind VecNormalize, whose statistics are not saved with it; "
            "call model.set_env(VecNormalize.load(FILE, env)) first"
        )
    seen = unnormalized if normalizers else last
    if seen is not None and not _are_planes(seen):
        raise _changed_by("a wrapper that the model was trained behind", "observation")


def _are_planes(observations: object) -> bool:
    """Whether they are whole bytes over the scale, with the plane of ones where it belongs."""
    if not isinstance(observations, np.ndarray) or observations[0].size % len(PLANES):
        return False
    planes = observations.reshape(len(observations), len(PLANES), -1)
    in_bytes = planes * PLANE_SCALE
    on_map = planes[:, PLANES.index("on_map")]
    return np.allclose(on_map, 1) and np.allclose(in_bytes, in_bytes.round(), atol=1e-3)


def _check_predictions(actor: Actor, policy: BasePolicy) -> None:
    """Refuses a subclass of the policy that picks its actions in some other way."""
    for position in positions(actor.size)[::3]:
        with evaluating(nn.ModuleList([actor, policy])), torch.no_grad():
            cells = Scorer(actor).scores(position.planes).reshape(CHANNELS, -1)
            observation = actor.observe(torch.tensor(position.planes)).numpy()
            picks = policy.predict(observation, deterministic=True)[0].reshape(-1, 2).T
        for scores, pick in zip(np.split(cells, FIRST_CHANNEL[1:]), picks, strict=True):
            if not np.allclose(np.choose(pick, scores), scores.max(0), atol=1e-4, equal_nan=True):
                raise LuxkitError(
                    f"{type(policy).__name__} does not act on the logits of its action_net alone; "
                    "export a module that maps planes to the scores that it does act on"
                )
