"""Exporting a model of Stable-Baselines3, with whatever it was trained behind."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import luxkit
from luxkit.bot.policy.file import Policy

pytestmark = pytest.mark.slow


def make(size=12):
    return gymnasium.make("luxkit:Lux-v0", opponent="idle", size=size)


def ppo(env, policy="MlpPolicy"):
    small = {"n_steps": 4, "batch_size": 4, "n_epochs": 1, "policy_kwargs": {"net_arch": [4]}}
    return PPO(policy, env, seed=0, device="cpu", **small)


def assert_plays_as(model, observation, file, planes):
    """The file's scores for the planes give the model's distribution for the observation."""
    cells = torch.tensor(Policy(file).network.cell_scores(planes[None])).reshape(15, -1).T
    ours = [part.log_softmax(0) for cell in cells for part in cell.split(11)]
    theirs = model.policy.get_distribution(torch.tensor(observation)[None]).distribution
    torch.testing.assert_close(torch.cat(ours), torch.cat([each.logits[0] for each in theirs]))


def test_a_policy_keeps_its_logits_its_one_size_and_its_lack_of_masks(capsys):
    model, (planes, _) = ppo(wrappers.FlattenObservation(make(16))), make(16).reset(seed=0)
    file = luxkit.export(model, "ppo.onnx")
    assert "leaves out 12x12, 24x24, 32x32" in capsys.readouterr().err
    assert_plays_as(model, planes.ravel(), file, planes)
    assert Policy(file).card["masked"] is False
    assert list(luxkit.evaluate("ppo.onnx", "idle", maps=2).by_size) == [16]
    assert luxkit.match("idle", "ppo.onnx", seed=1).result.size == 16
    with pytest.raises(luxkit.LuxkitError, match="plays only maps of size 16"):
        luxkit.match("ppo.onnx", "idle", size=12)
    report = luxkit.pack("ppo.onnx").report
    assert report.passed and any("only maps of size 16" in each.cause for each in report.findings)


def test_a_maskable_policy_is_masked():
    class MaskablePolicy(ActorCriticPolicy):
        pass

    assert Policy(luxkit.export(ppo(make(), MaskablePolicy), "ppo.onnx")).card["masked"] is True


def test_vecnormalize_goes_into_the_file_and_is_missed_when_it_is_not_loaded():
    env, (planes, _) = VecNormalize(DummyVecEnv([make])), make().reset(seed=5)
    model = ppo(env).learn(4)
    seen = env.normalize_obs(planes)
    assert_plays_as(model, seen, luxkit.export(model.policy, "ppo.onnx"), planes)
    model.save("saved.zip")
    for loaded_with in (None, make(), VecNormalize(DummyVecEnv([make]))):
        with pytest.raises(luxkit.LuxkitError, match="trained behind VecNormalize"):
            luxkit.export(PPO.load("saved.zip", loaded_with), "ppo.onnx")
    file = luxkit.export(PPO.load("saved.zip", env), "ppo.onnx")
    assert_plays_as(model, seen, file, planes)


class Recurrent(ActorCriticPolicy):
    lstm_actor = torch.nn.LSTM(1, 1)


class Contrary(ActorCriticPolicy):
    def _get_action_dist_from_latent(self, latent):
        return self.action_dist.proba_distribution(-self.action_net(latent))


class Halving(gymnasium.Wrapper):
    def step(self, action):
        planes, *rest = self.env.step(action)
        return planes / 2, *rest


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: ppo(make(), Recurrent), "has an LSTM"),
        (lambda: ppo(make(), Contrary), "does not act on the logits"),
        (lambda: ppo(VecFrameStack(DummyVecEnv([make]), 2)), "VecFrameStack changes each obs"),
        (lambda: ppo(wrappers.FrameStackObservation(make(), 2)), "FrameStackObservation changes"),
        (lambda: ppo(wrappers.NormalizeObservation(make())), "NormalizeObservation changes"),
        (lambda: ppo(wrappers.TransformObservation(make(), np.flip, None)), "TransformObs"),
        (lambda: ppo(wrappers.TransformAction(make(), np.zeros_like, None)), "each action"),
        (lambda: ppo(Halving(make())).learn(4), "a wrapper that the model was trained behind"),
        (lambda: ppo(gymnasium.make("CartPole-v1")), "not those of Lux-v0"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_by_name(model, message):
    with pytest.raises(luxkit.LuxkitError, match=message):
        luxkit.export(model(), "ppo.onnx")
