"""The deadly triad in two states (Tsitsiklis and Van Roy, 1997; van Hasselt et al., 2018).

State 1 leads to state 2, which stays put. Their features are 1 and 2, and there is no reward, so
the true value is 0. Updating both equally is off-policy: the process itself lives in state 2.
"""

import numpy as np

from luxkit.trainer.figures import Figure, Row
from luxkit.trainer.lab import Claim, Experiment

PHI = np.array([1.0, 2.0])
GAMMA, STEP_SIZE, STEPS = 0.99, 0.01, 6000
TARGET_PERIOD = 100


def semi_gradient_td(
    learn_u: bool = False, target_period: int = 1, emphasis: tuple[float, float] = (1, 1)
) -> np.ndarray:
    """theta += alpha sum_s (gamma v'(s_2) - v(s)) grad v(s), for v = w (phi + u). Gives [step, s].

    v' is a copy of v, renewed every `target_period` steps. `emphasis` weights the two updates.
    """
    w, u, values = 1.0, 0.0, []
    for step in range(STEPS + 1):
        values.append(w * (PHI + u))
        if step % target_period == 0:
            target = GAMMA * values[-1][1]
        errors = (target - values[-1]) * emphasis
        w, u = w + STEP_SIZE * errors @ (PHI + u), u + STEP_SIZE * learn_u * errors.sum() * w
    return np.array(values)


def run(seed: int) -> Experiment:
    curves = {
        "w phi": semi_gradient_td(),
        "w phi, target network": semi_gradient_td(target_period=TARGET_PERIOD),
        "w phi, on-policy": semi_gradient_td(emphasis=(0, 1)),
        "w (phi + u)": semi_gradient_td(learn_u=True),
        "w (phi + u), target network": semi_gradient_td(learn_u=True, target_period=TARGET_PERIOD),
    }
    sizes = {name: np.abs(values).max(axis=1) for name, values in curves.items()}
    rows: list[Row] = [
        {"model": name, "step": step, "largest_value": float(size[step])}
        for name, size in sizes.items()
        for step in range(0, STEPS + 1, 50)
    ]
    linear, slowed, on_policy, flexible, both = sizes.values()
    figures = [
        Figure.of(
            title,
            [r for r in rows if ("u)" in r["model"]) == with_u],
            "step",
            "largest_value",
            "model",
            not with_u,
        )
        for title, with_u in (("Largest |v|, linear", False), ("Largest |v|, with u learnt", True))
    ]
    claims = [
        Claim(
            f"With v = w phi the values diverge, to {linear[-1]:.1e}, although w = 0 is exact. "
            f"On-policy they shrink, to {on_policy[-1]:.2f}.",
            bool(linear[-1] > 1e6 and on_policy[-1] < on_policy[0]),
        ),
        Claim(
            f"With v = w (phi + u) they rise to {flexible.max():.0f}, "
            f"and come back to {flexible[-1]:.2g}.",
            bool(flexible.max() > flexible[0] and flexible[-1] < 0.05),
        ),
        Claim(
            f"A target network copied every {TARGET_PERIOD} steps slows the divergence, to "
            f"{slowed[-1]:.1e}, and does not stop it. With u learnt as well, the values "
            f"are still at {both[-1]:.2g} when the others have come back.",
            bool(100 < slowed[-1] < linear[-1] and both[-1] > flexible[-1]),
        ),
    ]
    return Experiment(rows, figures, claims)
