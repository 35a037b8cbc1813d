import numpy as np
import pytest
from scipy import optimize

from luxkit.arena.evaluation.statistics import (
    Sprt,
    bradley_terry,
    elo,
    estimate,
    expected_score,
    rating_margins,
)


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


def test_the_likelihood_ratio_of_wins_and_losses_is_the_binomial_one():
    """Even the likeliest spread puts nothing on the scores between. 400 Elo is 10 to 1."""
    (ratio,) = Sprt(0, 400).log_likelihood_ratios(np.array([[2, 0, 0, 0, 7]]))
    assert ratio == pytest.approx(7 * np.log(20 / 11) + 2 * np.log(2 / 11))


@pytest.mark.parametrize("counts", [[3, 1, 9, 2, 6], [0, 0, 5, 0, 1], [0, 0, 0, 0, 4]])
def test_the_likelihood_ratio_equals_that_of_a_general_optimiser(counts):
    def best_fit(mean):
        sums = optimize.LinearConstraint([np.ones(5), np.linspace(0, 1, 5)], [1, mean], [1, mean])
        fit = optimize.minimize(
            lambda p: -np.log(p) @ counts,
            np.full(5, 0.2),
            bounds=[(1e-9, 1)] * 5,
            constraints=sums,
            tol=1e-12,
        )
        return -fit.fun

    expected = best_fit(expected_score(200)) - best_fit(expected_score(-30))
    assert Sprt(-30, 200).log_likelihood_ratios(np.array([counts])) == pytest.approx(expected, 1e-4)


def test_a_test_taken_up_again_decides_at_the_same_pair():
    pairs = [0.5, 1, 0] * 50 + [1] * 200
    verdict, count = Sprt().decide(pairs)
    assert Sprt().decide(pairs[: count - 1]) is None
    assert Sprt().decide(pairs, tested=count - 1) == (verdict, count) and verdict == "H1"


@pytest.mark.slow
@pytest.mark.parametrize("ties", [0, 1])
@pytest.mark.parametrize("test", [Sprt(0, 35), Sprt(0, 200), Sprt(400, 600)], ids=str)
def test_the_sequential_test_holds_its_error_rates(test, ties):
    """In 800 runs, a true 5% stays under 7% all but once in 200 times."""
    rng, longest = np.random.default_rng(0), 3000 if test.elo1 < 100 else 600
    for gap, wrong in ((test.elo0, "H1"), (test.elo1, "H0")):
        score = expected_score(gap)
        runs = (simulated_pairs(rng, score, longest, ties * (1 - score)) for _ in range(800))
        verdicts = [test.decide(pairs)[0] for pairs in runs]
        assert verdicts.count(wrong) / len(verdicts) < 0.07


def test_bradley_terry_recovers_true_ratings():
    ratings = np.array([200.0, 0.0, -200.0])
    points = 10_000 / (1 + 10 ** ((ratings[None] - ratings[:, None]) / 400)) * (1 - np.eye(3))
    assert bradley_terry(points) == pytest.approx(ratings, abs=1)


def test_bots_that_never_met_get_no_tie_between_them():
    points = np.array([[0, 8.5, 0.5], [0.5, 0, 0], [8.5, 0, 0]])
    assert bradley_terry(points) == pytest.approx([0, -elo(0.9), elo(0.9)], abs=0.01)


def test_a_ratings_interval_covers_it_even_if_the_map_decides_both_games():
    rng, true = np.random.default_rng(0), np.linspace(-250, 250, 13)
    chance, covered = np.vectorize(expected_score)(true[:, None] - true), []
    for _ in range(100):
        won = np.triu(2.0 * rng.binomial(8, chance), 1)
        points = won + np.tril(16 - won.T, -1)
        ratings = bradley_terry(points)
        covered += list(abs(ratings - true) < rating_margins(points, ratings))
    assert 0.93 < np.mean(covered) < 0.98
