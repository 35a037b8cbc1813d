import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.presets import PRESETS, settings_for
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.validation import validate
from luxkit.tui.cli import run


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("network", ["rows", "board"])
def test_the_presets_are_valid(name, network):
    validate(settings_for(name, {"network": network}))


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--{name} {10**30}" for name in ("seed", "hidden", "games", "threads", "steps")),
        *("--games 100000000", "--games 8000 --chunk-turns 3000", "--replay-megabytes 9000000"),
        *("--gamma nan", "--minutes inf", "--epsilon 2", "--hidden 0", "--hidden", "--sizes 13"),
        *("--n-step 30", "--offline", "--init nowhere", "--init ~nobody-here/policy.onnx"),
        *("--teacher nobody", "--teacher rules --init dqn", "--polyak 0.1"),
    ],
)
def test_a_bad_setting_is_one_line_before_any_work(flags, capsys, tmp_path):
    assert run(["train", *flags.split()]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1 and not any(tmp_path.iterdir())


def test_the_help_leads_with_what_a_newcomer_needs(capsys):
    with pytest.raises(SystemExit):
        run(["train", "--help"])
    flags = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[2:4] == "--"]
    assert flags[:5] == ["--out", "--preset", "--minutes", "--sizes", "--init"]


@pytest.mark.parametrize(
    ("flags", "default"), [("", "q"), ("--preset lecture", "target"), ("--preset=strong", "q")]
)
def test_the_help_shows_the_defaults_of_the_preset_named(capsys, flags, default):
    with pytest.raises(SystemExit):
        run(["train", *flags.split(), "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert f"the reverse. (default: {default})" in text
    assert ("(default: 720.0)" in text) == ("strong" in flags)


@pytest.mark.parametrize(
    ("idle", "mend"),
    [
        ({"target_update": "periodic"}, {"bootstrap": "target"}),
        ({"polyak": 0.1}, {"bootstrap": "double"}),
        ({"bootstrap": "target", "target_period": 9}, {"target_update": "periodic"}),
        ({"n_step": 3, "trace_decay": 0.5}, {"n_step": 0}),
        ({"first_gamma": 0.999}, {"gamma": 0.9999}),
        ({"priority_correction": 1}, {"priority": 1, "n_step": 1, "replay_chunks": 2}),
        ({"epsilon_share": 0.5}, {"first_epsilon": 1}),
        ({"rivals_share": 0.5}, {"rivals": ["rules"]}),
        ({"demo_weight": 1}, {"demos": "games"}),
        ({"clone_share": 0.5}, {"teacher": "rules"}),
        ({"demos": "games", "offline": True, "epsilon": 0.5}, {"offline": False}),
        ({"network": "rows", "trunk_width": 8}, {"network": "board"}),
        ({"network": "board", "late_scale": 0.5}, {"network": "rows"}),
    ],
    ids=str,
)
def test_a_setting_that_would_do_nothing_is_refused(idle, mend):
    with pytest.raises(LuxkitError, match=f"{list(idle)[-1]} would do nothing"):
        plan_run(None, None, idle)
    plan_run(None, None, idle | mend)


def test_a_network_brings_its_own_defaults_under_the_preset_and_the_flags():
    _, quick = plan_run(None, None, {"network": "board", "games": 32})
    _, lecture = plan_run(None, "lecture", {"network": "board"})
    assert (quick.minibatches, quick.games, quick.n_step) == (24, 32, 0)
    assert (lecture.minibatches, lecture.n_step, lecture.first_gamma) == (24, 1, 0)
    assert plan_run(None, "strong", {"network": "rows"})[1].learning_rate == 1e-3


def test_a_teacher_lends_its_kind_of_network_unless_another_is_named():
    asked = [(None, {}), (None, {"network": "rows"}), ("lecture", {})]
    kinds = [plan_run(None, preset, {"teacher": "dqn"} | it)[1].network for preset, it in asked]
    assert kinds == ["board", "rows", "rows"]
