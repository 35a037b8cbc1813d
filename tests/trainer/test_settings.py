import pytest

from luxkit.trainer.settings import PRESETS
from luxkit.trainer.validation import validate
from luxkit.tui.cli import run


@pytest.mark.parametrize("name", PRESETS)
def test_the_presets_are_valid(name):
    validate(PRESETS[name])


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--{name} {10**30}" for name in ("seed", "hidden", "games", "threads", "steps")),
        *("--games 100000000", "--games 8000 --chunk-turns 3000", "--replay-megabytes 9000000"),
        *("--gamma nan", "--minutes inf", "--epsilon 2", "--hidden 0", "--hidden", "--sizes 13"),
        *("--n-step 30", "--offline", "--init nowhere", "--init ~nobody-here/policy.onnx"),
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
