"""The benchmark's plumbing. No test here depends on a time."""

import importlib
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    return importlib.import_module("benchmark")


def test_our_small_ops_and_torchs_agree_and_are_timed(tool, monkeypatch):
    monkeypatch.setattr("benchmarks.measuring._TURN_SECONDS", 0.001)
    works = [work for work in tool.WORKS if work.row in ("op", "jieba")]
    *ops, jieba = tool.measure(works, tool.Settings({}, None, 1, 2, "perf_counter"))
    assert [(op.error, [len(times) for times in op.rounds.values()]) for op in ops] == [("", [2, 2])] * 5
    assert "needs --clients" in tool.report.line(jieba)


def test_a_side_with_other_results_is_an_error(tool):
    class Fixed:
        kind = "torch"

        def __init__(self, name, numbers):
            self.name, self.ask = name, lambda *_: numbers

    sides, settings = [Fixed("one", [1.0, 2.0]), Fixed("two", [1.0, 2.1])], tool.Settings({}, None, 1, 1, "")
    with pytest.raises(tool.SideError, match="The results differ"):
        sys.modules["benchmarks.measuring"]._times(tool.WORKS[0], sides, settings)


def test_the_page_gets_ratios_to_the_faster_paddle(tool, tmp_path):
    rounds = {"paddle_compat": [2, 4, 6], "torch": [1, 2, 2], "Paddle 2": [8, 8, 8], "Paddle 3": [4, 5, 7]}
    result = sys.modules["benchmarks.results"].Result(tool.WORKS[0], rounds)
    page = tmp_path / "page.md"
    page.write_text(f"Before\n{tool.report.START}\nstale\n{tool.report.END}\nAfter")
    tool.report.write(page, [result], "A machine.")
    text = page.read_text(encoding="utf-8")
    assert "| `x + y` | 4 s | **2.00** (2.00–2.50) | 1.5 | 0.80 (0.65–0.83) | 1 | 3: 5 s |" in text
    assert text.startswith("Before") and text.endswith("After") and "stale" not in text
    assert not result.holds
    assert "x + y" in ElementTree.parse(tmp_path / "performance.svg").getroot().itertext()


def test_an_area_gets_its_mean_and_its_slowest_works(tool, tmp_path):
    works = [work for work in tool.WORKS if work.row == "updates"]
    made = sys.modules["benchmarks.results"].Result
    results = [made(work, {"paddle_compat": [ours], "Paddle 2": [2]}) for work, ours in zip(works, (1, 16))]
    page = tmp_path / "page.md"
    page.write_text(f"{tool.report.START}{tool.report.END}")
    tool.report.write(page, results, "A machine.")
    text = page.read_text(encoding="utf-8")
    assert "| 2 | **2.00** | 0.6 | 0.50 | 8.00 |" in text
    assert text.index("`Momentum(") < text.index("`SGD(")


@pytest.mark.parametrize("arguments", [["nothing"], ["op", "--write"], ["--paddle", "no-such-python"]])
def test_bad_arguments_are_refused(tool, arguments):
    with pytest.raises(SystemExit, match="2"):
        tool.main(arguments)
