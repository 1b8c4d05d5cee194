"""The manual's commands. Those on the repository's own files are run, in order, as a reader would."""

import gc
import multiprocessing
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import torch

from paddle_compat.migrate import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FOLLOWED = ("README.md", "docs/migrating.md", "docs/scan.md", "docs/fluid.md", "docs/fx.md")
#: Stands for a real Paddle's interpreter: it passes `diff`'s check, and then runs the script on paddle_compat.
OTHER_PYTHON = """#!/bin/sh
[ "$1" = -c ] && exec echo real-paddle 2.6.2
PADDLE_COMPAT_ALIAS=1 exec {} -c 'import runpy, sys, paddle_compat
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")' "$@"
"""


def steps(page):
    """Each shell command as a list of words, and each Python example as its text."""
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        elif language == "sh":
            yield from filter(
                None, (shlex.split(line, comments=True) for line in code.replace("\\\n", "").split("\n"))
            )


def run_apart(step):
    """In a process of its own, which is forked so that it needn't import torch again."""

    def run():
        gc.disable()  # A collection would copy all of the parent's memory.
        torch.set_num_threads(1)
        sys.exit(exec(step, {}) if isinstance(step, str) else cli.main(step[1:]))

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.forks
def test_a_reader_can_follow_the_guides(tmp_path, monkeypatch, capfd):
    for folder in ("examples", "tests/formats/samples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    python = tmp_path / "paddle-env/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(OTHER_PYTHON.format(shlex.quote(sys.executable)))
    python.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shutil.which", lambda name, *_, **__: None)  # A driver's absence is no conflict.
    done = []
    for step in (step for page in FOLLOWED for step in steps(ROOT / page)):
        is_ours = isinstance(step, str) or step[0] == "paddle-compat"
        needs_readers_files = is_ours and any(word in ("train.py", "tests/") for word in step)
        if is_ours and not needs_readers_files and step not in done:
            assert run_apart(step) == 0, (step, capfd.readouterr())
            done.append(step)
    assert {"doctor", "scan", "run", "diff", "convert"} <= {step[1] for step in done}
    assert "No layer departs from Paddle." in capfd.readouterr().out
    assert "Net.features.1" in Path("diff.html").read_text(encoding="utf-8") and os.path.exists(
        "out/model.pt2"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_is_well_formed(page):
    targets = re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text())
    for words in (step for step in steps(page) if isinstance(step, list)):
        if words[0] == "paddle-compat":
            assert cli.parse(words[1:]).command == words[1]
        elif words[0] == "make":
            assert words[1] in targets
        elif words[0] == "python" and words[1].startswith(("tools/", "examples/")):
            assert (ROOT / words[1]).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
