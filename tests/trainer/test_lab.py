"""Each claim of the lab, against an answer found another way."""

import functools
import itertools
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch
from scipy import integrate, optimize, stats

from luxkit.trainer.lab import Name, completeness, divergence, fqi, run_experiment
from luxkit.trainer.lab.mdp import BUILD, GATHER, MAX_FUEL, Samples, gather_and_survive
from luxkit.trainer.lab.planning import backward_induction, optimal_q, value_iteration
from luxkit.trainer.lab.q_learning import GAMMA, UNVISITED, q_learning
from tests.helpers import json_lines, luxkit

MDP = gather_and_survive()
experiment = functools.cache(lambda name: run_experiment(name, 0))


def rows(name, **wanted):
    return [row for row in experiment(name).rows if wanted.items() <= row.items()]


def q_by_linear_programme(mdp):
    states = len(mdp.reward)
    slack = (mdp.gamma * mdp.transition - np.eye(states)[:, None]).reshape(-1, states)
    values = optimize.linprog(np.ones(states), slack, -mdp.reward.ravel()).x
    return mdp.reward + mdp.gamma * mdp.transition @ values


@pytest.mark.slow
@pytest.mark.parametrize("name", get_args(Name))
def test_every_claim_holds(name):
    assert [claim.text for claim in experiment(name).claims if not claim.holds] == []
    assert len(experiment(name).claims) >= 2


@pytest.mark.parametrize("gamma", [GAMMA, 0.9])
def test_value_iteration_solves_the_linear_programme(gamma):
    mdp = gather_and_survive(gamma)
    assert optimal_q(mdp) == pytest.approx(q_by_linear_programme(mdp), abs=1e-7)


@pytest.mark.slow
def test_backward_induction_equals_a_search_of_the_game_tree():
    def q(state, action, turns):
        later = [
            p * max(q(s, a, turns - 1) for a in range(2))
            for s, p in enumerate(MDP.transition[state, action])
            if p and turns > 1
        ]
        return MDP.reward[state, action] + sum(later)

    found = backward_induction(MDP, 6)
    for turn, state, action in itertools.product(range(6), range(6), range(2)):
        assert found[turn, state, action] == pytest.approx(q(state, action, 6 - turn))
    assert (found[0, 2].argmax(), found[-1, 2].argmax()) == (GATHER, BUILD)


@pytest.mark.slow
def test_tabular_fqi_and_the_counted_model_by_hand():
    # State 0 pays 1 and stays two times in three; state 1 pays nothing and stays.
    data = Samples(
        np.array([0, 0, 0, 1]), np.zeros(4, int), np.array([1.0, 1, 1, 0]), np.array([0, 0, 1, 1])
    )
    expected = [0, 1, 1 + 1 / 3, 1 + 1 / 3 + 1 / 9]
    assert fqi.fitted_q_iteration(data, fqi.table(2, 1), 0.5, np.zeros((2, 1)), 3)[
        :, 0, 0
    ] == pytest.approx(expected)
    assert value_iteration(fqi.estimate_model(data, 2, 1, 0.5), 3)[:, 0, 0] == pytest.approx(
        expected
    )
    assert [row["numbers_stored"] for row in rows("fqi")[-3:]] == [6 * 2, 6 * 2 * 6, 4 * 3000]


@pytest.mark.parametrize(("power", "limit"), [(1, 1.0), (2, 0.5)])
def test_step_sizes_on_a_stream_whose_first_reward_misleads(power, limit):
    """Steps of 1/N average the rewards. Steps of 1/N^2 keep prod (1 - 1/N^2) = 1/2 of the first."""
    stream = [(0, 0, 0.0, 0)] + [(0, 0, 1.0, 0)] * 9999
    *_, q = q_learning(stream, (1, 1), 0.0, lambda visits: visits**-power)
    assert q[0][0] == pytest.approx(limit, abs=1e-3)


def test_a_constant_step_keeps_the_variance_that_theory_gives():
    stream = [(0, 0, reward, 0) for reward in np.random.default_rng(0).normal(size=50_000)]
    estimates = [q[0][0] for q in q_learning(stream, (1, 1), 0.0, lambda _: 0.3)]
    assert np.var(estimates) == pytest.approx(0.3 / (2 - 0.3), rel=0.05)


@pytest.mark.slow
def test_never_building_leaves_the_whole_of_q_star_as_error():
    best = q_by_linear_programme(gather_and_survive(GAMMA))
    assert rows("q-learning", step_size=UNVISITED)[-1]["error"] == pytest.approx(best.max())


@pytest.mark.slow
def test_overestimation_is_the_expected_maximum_of_ten_normals():
    expected = integrate.quad(lambda x: 10 * x * stats.norm.pdf(x) * stats.norm.cdf(x) ** 9, -9, 9)[
        0
    ]
    assert rows("q-learning", learner="Q-learning", visits=50)[0]["value"] == pytest.approx(
        expected / 50**0.5, abs=0.005
    )
    assert rows("q-learning", learner="double Q", visits=50)[0]["value"] == pytest.approx(
        0, abs=0.01
    )


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 3, 10])
def test_n_step_bias_and_variance_match_the_exact_moments(n):
    best = q_by_linear_programme(MDP)
    moves, pay = (
        table[np.arange(6), best.argmax(axis=1)] for table in (MDP.transition, MDP.reward)
    )
    mean = square = np.zeros(6)
    for _ in range(n):
        mean, square = (
            pay + 0.9 * moves @ mean,
            pay**2 + 1.8 * pay * (moves @ mean) + 0.81 * moves @ square,
        )
    (row,) = rows("q-learning", n=n)
    assert row["bias"] == pytest.approx(mean[MAX_FUEL] - best[MAX_FUEL].max(), abs=0.01)
    assert row["variance"] == pytest.approx(square[MAX_FUEL] - mean[MAX_FUEL] ** 2, abs=0.01)


def test_linear_td_grows_by_its_closed_form():
    growth = 1 + 0.01 * (1 * (2 * 0.99 - 1) + 2 * (2 * 0.99 - 2))
    assert divergence.semi_gradient_td()[500, 0] == pytest.approx(growth**500)


def test_a_target_network_makes_it_grow_as_fitted_iteration_does():
    fitted, left = (1 + 2) * 2 * 0.99 / (1 + 4), (1 - 0.01 * 5) ** 100
    assert divergence.semi_gradient_td(target_period=100)[500, 0] == pytest.approx(
        (fitted + (1 - fitted) * left) ** 5
    )


@pytest.mark.slow
def test_learning_u_follows_autograd_back_to_zero():
    weights = torch.tensor([1.0, 0.0], dtype=torch.float64, requires_grad=True)
    ours = divergence.semi_gradient_td(learn_u=True)
    for step in range(200):
        values = weights[0] * (torch.tensor([1.0, 2.0]).double() + weights[1])
        assert values.tolist() == pytest.approx(ours[step])
        (gradient,) = torch.autograd.grad(
            (0.99 * values[1].detach() - values).square().sum() / 2, weights
        )
        weights = weights - 0.01 * gradient
    assert abs(ours[-1]).max() < 1e-6


@pytest.mark.slow
def test_fqi_contracts_by_gamma_in_the_complete_class_and_expands_in_the_larger():
    """T turns the line x into 2 gamma sign(x), whose best slope is 1.2 gamma."""
    for name, rate in (("constants", 0.9), ("lines", 1.2 * 0.9)):
        *_, before, last = (
            row["error"] for row in rows("completeness", **{"class": name}) if "error" in row
        )
        assert last / before == pytest.approx(rate, abs=1e-4)
    assert completeness.bellman_error(completeness.CLASSES["lines"]) == pytest.approx(1.8 - 1.08)


@pytest.mark.slow
def test_the_command_prints_rows_and_saves_them_with_a_figure():
    printed = json_lines(luxkit("lab", "planning", "--json", "--out", "report").stdout)
    assert printed == experiment("planning").rows
    assert len(Path("report/planning.csv").read_text().splitlines()) == len(printed) + 1
    assert Path("report/planning.png").read_bytes().startswith(b"\x89PNG")
