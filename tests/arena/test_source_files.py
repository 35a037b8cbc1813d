"""Bots that the official CLI would compile."""

import shutil
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from tests.helpers import play, write

C = """
#include <stdio.h>
#include <string.h>
#include "word.h"
int main(void) {
    char line[99];
    while (fgets(line, 99, stdin))
        if (!strncmp(line, "D_DONE", 6)) puts(WORD "\\nD_FINISH"), fflush(stdout);
}
"""
JAVA = """
import java.io.*;
class Bot {
    public static void main(String[] none) {
        new BufferedReader(new InputStreamReader(System.in)).lines().filter("D_DONE"::equals)
            .forEach(line -> System.out.println(lux.Word.WORD + "\\nD_FINISH"));
    }
}
"""
RELAY = "import subprocess  # Starts main.out, or Bot."


def kit(name):
    write("kit/main.py", RELAY)
    write("kit/word.h", '#define WORD "p u_1"')
    write("kit/lux/Word.java", 'package lux; public interface Word { String WORD = "p u_1"; }')
    return write(f"kit/{name}", JAVA if name.endswith(".java") else C)


def needs(compiler):
    return pytest.mark.skipif(not shutil.which(compiler), reason=f"there is no {compiler}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "bot"),
    [
        pytest.param("main.c", "kit/main.c", marks=needs("gcc")),
        pytest.param("main.cpp", "kit", marks=needs("g++")),
        pytest.param("Bot.java", "kit", marks=needs("javac")),
    ],
)
def test_a_source_file_plays_and_its_folder_stays_as_it_was(name, bot):
    kit(name)
    before = sorted(Path("kit").rglob("*"))
    assert play(bot, "idle").commands[0] == [(0, "p u_1")]
    assert sorted(Path("kit").rglob("*")) == before


@pytest.mark.slow
@needs("gcc")
def test_an_edited_header_is_compiled_again_and_an_error_is_quoted():
    source = kit("main.c")
    assert find_bot(str(source)).launch() == find_bot(str(source)).launch()
    write("kit/word.h", "#error unfinished")
    with pytest.raises(LuxkitError, match=r"gcc cannot compile main\.c .*unfinished"):
        find_bot(str(source))


@pytest.mark.parametrize(
    ("name", "tool"),
    [("a.cpp", r"g\+\+"), ("A.java", "javac"), ("a.go", "go"), ("a.ts", "tsc"), ("a.php", "php")],
)
def test_a_missing_compiler_is_named(name, tool, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LuxkitError, match=f"needs {tool}; install it"):
        find_bot(str(write(name, "")))
