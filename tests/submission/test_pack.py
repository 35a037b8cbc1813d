"""What `pack` puts in an archive, and which files it will replace."""

import os
import tarfile
import time
import zipfile
from pathlib import Path

import pytest

from luxkit.api import submitting
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.arena.programs.archives import unpack
from luxkit.submission.archive import archive_bytes, write_archive
from luxkit.submission.contents import read_folder
from luxkit.submission.pack import build_archive
from luxkit.tui.commands import pack
from tests.helpers import make_fifo, write
from tests.submission.layouts import function, lay_out

HEX = "0a1b2c3d" * 4
PRIVATE_KEY = "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n" + "b3Blbn" * 9
KEPT = {
    "main.py": "password = os.environ['PASSWORD']",
    "env/__init__.py": "",
    "env/lux.py": "",
    "env.py": "",
    "env.yaml": "size: 12",
    "keys.json": '{"key": "wood"}',
    "secret_plan.py": "pad_token = 'end_of_the_sequence_of_moves'",
    "vendored/token.py": "HEADER = '-----BEGIN PRIVATE KEY-----'",
    "cls_token.npy": b"\0",
    "model.zip": archive_bytes({"policy.pth": b""}, "model.zip"),
    "params.json": f'{{"checksum": "{HEX}"}}',
}
LEFT_OUT = {
    **dict.fromkeys(
        """
        .env .git/config errorlogs/a.log lux/__pycache__/a.pyc old.tar.gz venv/a kaggle.json
        deep/down/Kaggle(1).json id_rsa id_ed25519.pub secrets.env prod.env.bak server.pem tls.key
        credentials.json aws_credentials secrets/a.txt api_key.txt hf_token.txt client_secret_1.json
        anything/pyvenv.cfg anything/lib/a.py conda/conda-meta/history older/bin/activate
        """.split(),  # noqa: SIM905
        "",
    ),
    "deploy": PRIVATE_KEY,
    "account.json": f'{{"username":"me","key":"{HEX}"}}',
    "cloud.json": '{"private_key": "' + PRIVATE_KEY.replace("\n", "\\n") + '"}',
    "settings.py": f"WANDB_API_KEY = '{HEX}'",
    "train.sh": f"export KAGGLE_KEY={HEX}\npython train.py",
    "notes.md": "use ghp_" + "a1" * 18,
    "earlier.zip": archive_bytes({"main.py": b""}, "earlier.zip"),
}


def test_a_folder_is_packed_without_its_secrets_virtualenvs_and_logs():
    files, left_out = read_folder(lay_out(KEPT | LEFT_OUT, "mine"))
    assert sorted(files) == sorted([*KEPT, "deep/down/", "lux/"])
    assert all(name.startswith(tuple(left_out)) for name in LEFT_OUT)
    assert left_out["anything/"] == "a virtualenv"


def test_a_virtualenv_made_in_the_folder_itself_is_left_out():
    folder = lay_out(dict.fromkeys(["main.py", "pyvenv.cfg", "lib/a.py", "bin/pip"], ""), "mine")
    assert list(read_folder(folder).files) == ["main.py"]


@pytest.mark.parametrize("name", ["bot.zip", "bot.tar.gz"])
def test_empty_folders_are_packed(name):
    folder = lay_out({"main.py": "", "notes/.gitkeep": "", "lux/game.py": ""}, "mine")
    (folder / "logs" / "today").mkdir(parents=True)
    files = read_folder(folder).files
    assert sorted(files) == ["logs/today/", "lux/game.py", "main.py", "notes/"]
    Path(name).write_bytes(archive_bytes(files, name))
    unpack(Path(name), Path("out"))
    assert Path("out/logs/today").is_dir() and Path("out/notes").is_dir()


def test_only_links_to_what_is_packed_anyway_are_followed():
    folder = lay_out({"main.py": "", "models/7.npz": "7", ".private/a.txt": "mine"}, "mine")
    write("outside/diary.txt", "dear diary")
    targets = {
        "best.npz": "models/7.npz",
        "current": "models",
        "file": "../outside/diary.txt",
        "folder": "../outside",
        "hidden": ".private/a.txt",
        "models/up": "..",
        "broken": "gone",
        "loop": "loop",
    }
    for name, target in targets.items():
        (folder / name).symlink_to(target)
    make_fifo(folder / "fifo")
    packed = {"main.py": b"", "best.npz": b"7", "current/7.npz": b"7", "models/7.npz": b"7"}
    assert read_folder(folder).files == packed


def test_a_key_in_main_py_stops_the_packing_and_is_not_shown():
    with pytest.raises(LuxkitError, match="key or password on line 2") as refusal:
        read_folder(lay_out({"main.py": f"import os\nAPI_KEY = '{HEX}'"}, "mine"))
    assert HEX not in str(refusal.value)


def test_pack_shows_what_went_in_and_what_did_not(capsys):
    files = {"main.py": "", "lux/game.py": "", "kaggle.json": "", "odd\x1b[2J.txt": ""}
    pack.main([str(lay_out(files, "mine")), "--no-check"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:4] == [
        "packed lux/game.py (0 kB)",
        "packed main.py (0 kB)",
        "packed odd\ufffd[2J.txt (0 kB)",
        "left out kaggle.json: named like a credential",
    ]
    assert len(zipfile.ZipFile("submission.zip").namelist()) == 3


@pytest.mark.parametrize("name", ["bot.zip", "bot.tar.gz"])
def test_packing_is_reproducible(name, monkeypatch):
    first = build_archive(find_bot("rules"), name)
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert build_archive(find_bot("rules"), name) == first


def test_programs_stay_executable():
    Path("a.tgz").write_bytes(archive_bytes({"a": b"\x7fELF", "b": b"#!", "c": b""}, "a.tgz"))
    with tarfile.open("a.tgz") as tarred:
        assert [item.mode for item in tarred] == [0o755, 0o755, 0o644]


@pytest.mark.parametrize("name", ["bot.zip", "bot.tar.gz"])
def test_our_own_archive_is_replaced(name):
    write_archive(Path(name), archive_bytes({"main.py": b"", "lux/a.py": b"", "a/": b""}, name))
    write_archive(Path(name), b"newer")
    assert Path(name).read_bytes() == b"newer"


def zipped_by_hand(path):
    with zipfile.ZipFile(path, "a") as zipped:
        zipped.write(write("chapter.tex", "") if zipped.namelist() else write("main.py", ""))


def tarred_by_hand(path):
    with tarfile.open(path, "w:gz") as tarred:
        tarred.add(write("main.py", ""))


def ours_with_an_addition(path):
    path.write_bytes(archive_bytes({"main.py": b""}, path.name))
    zipped_by_hand(path)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("thesis.zip", zipped_by_hand),
        ("thesis.tar.gz", tarred_by_hand),
        ("thesis.zip", ours_with_an_addition),
        ("thesis.zip", lambda path: zipfile.ZipFile(path, "w").close()),
        ("thesis.tgz", lambda path: path.write_text("words")),
        ("thesis.zip", make_fifo),
        ("thesis.zip", os.mkdir),
    ],
)
def test_anything_else_is_refused_before_the_check(name, make, monkeypatch):
    make(Path(name))
    before = os.stat(name).st_ino
    monkeypatch.setattr(submitting, "check_archive", lambda *_, **__: pytest.fail("it was checked"))
    with pytest.raises(LuxkitError, match=name):
        pack.main(["rules", "--out", name])
    assert os.stat(name).st_ino == before


def test_a_file_that_appears_during_the_check_is_kept(monkeypatch):
    monkeypatch.setattr(submitting, "_quick_check", lambda _, out: out.write_text("words") and None)
    with pytest.raises(LuxkitError, match="choose another name"):
        pack.main(["rules"])
    assert Path("submission.zip").read_text() == "words"


@pytest.mark.slow
def test_the_old_archive_stays_when_the_new_one_fails_its_check(capsys):
    pack.main([str(lay_out({"main.py": function()}, "mine"))])
    old = Path("submission.zip").read_bytes()
    with pytest.raises(LuxkitError, match="was not written"):
        pack.main([write("mine/main.py", "import no_such_module").parent.name])
    assert "no_such_module" in capsys.readouterr().out
    assert Path("submission.zip").read_bytes() == old
