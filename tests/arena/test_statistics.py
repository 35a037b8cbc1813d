import numpy as np
import pytest

from luxkit.arena.evaluation.statistics import Sprt, bradley_terry, elo, estimate, expected_score


def simulated_pairs(rng, score, count, decided_by_map):
    """Some maps give each seat its fixed result. On the rest, the games are independent."""
    rest = (score - decided_by_map / 2) / (1 - decided_by_map)
    return np.where(rng.random(count) < decided_by_map, 0.5, rng.binomial(2, rest, count) / 2)


def test_elo_by_hand():
    assert elo(0.5) == 0
    assert elo(10 / 11) == pytest.approx(400)
    assert expected_score(-400) == pytest.approx(1 / 11)


def test_a_clean_sweep_is_not_certain():
    score, low, high = estimate([1.0] * 10)
    assert (score, high) == (1, 1)
    assert low == pytest.approx(0.025 ** (1 / 10), abs=0.03)  # The exact binomial bound.


@pytest.mark.parametrize("count", [3, 10, 50, 200])
@pytest.mark.parametrize(("score", "decided_by_map"), [(0.5, 0), (0.6, 0.5), (0.8, 0.2), (0.97, 0)])
def test_intervals_cover(count, score, decided_by_map):
    rng = np.random.default_rng(0)
    found = [estimate(simulated_pairs(rng, score, count, decided_by_map)) for _ in range(1500)]
    assert np.mean([low <= score <= high for _, low, high in found]) >= 0.935
    assert count < 50 or np.mean([high - low for _, low, high in found]) < 1.6 / np.sqrt(count)


def test_intervals_cover_when_both_games_of_a_map_always_agree():
    rng = np.random.default_rng(0)
    found = [estimate(rng.random(30) < 0.7) for _ in range(2000)]
    assert np.mean([low <= 0.7 <= high for _, low, high in found]) >= 0.935


@pytest.mark.parametrize("decided_by_map", [0, 0.5])
@pytest.mark.parametrize("test", [Sprt(0, 35), Sprt(0, 100)])
def test_the_sequential_test_holds_its_error_rates(test, decided_by_map):
    rng = np.random.default_rng(0)
    for gap, wrong in ((test.elo0, "H1"), (test.elo1, "H0")):
        runs = (
            simulated_pairs(rng, expected_score(gap), 4000, decided_by_map) for _ in range(1500)
        )
        verdicts = [test.decide(pairs)[0] for pairs in runs]
        assert 0.005 < verdicts.count(wrong) / len(verdicts) <= 0.06


def test_bradley_terry_recovers_true_ratings():
    ratings = np.array([200.0, 0.0, -200.0])
    points = 10_000 / (1 + 10 ** ((ratings[None] - ratings[:, None]) / 400)) * (1 - np.eye(3))
    assert bradley_terry(points) == pytest.approx(ratings, abs=1)
