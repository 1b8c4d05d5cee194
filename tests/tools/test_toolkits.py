import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle

TOOLS = Path(__file__).parents[2] / "tools"


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    yield lambda name: importlib.import_module(f"toolkit_checks.{name}")
    for name in [name for name in sys.modules if name.startswith("toolkit_checks")]:
        del sys.modules[name]


def result(part, fault=lambda x: x):
    step = part("step")
    first, last = paddle.nn.Conv2D(3, 4, 3), paddle.nn.Linear(4, 2)
    model = paddle.nn.Sequential(first, paddle.nn.Dropout(), last)
    case = step.Case(model, lambda: model[1:](fault(first(step.image(1, 3, 6, 6)))))
    return {"built": True, "record": step.train_step(case)}


@pytest.mark.parametrize(
    "fault, stage, detail",
    [
        (lambda x: x, "matches", "output 0e+00"),
        (lambda x: x * 1.01, "trains", "output out is off"),
        (lambda x: x.flip(1), "trains", "output out is off"),
        (lambda x: x[:, :2], "trains", "output out has shape"),
        (lambda x: x * 1.1 - x.detach() * 0.1, "trains", "gradient 0."),
        (lambda x: x.detach(), "trains", "gradient 0."),
    ],
)
def test_a_planted_fault_is_found(part, fault, stage, detail):
    verdict = part("verdict").judge(result(part, fault), result(part))
    assert verdict.stage == stage
    assert verdict.detail.startswith(detail)


def test_a_sketch_keeps_distances_in_a_long_array(part):
    arrays = part("arrays")
    x = arrays.noise("x", 2**20 + 77)
    y = x.copy()
    y[-5:] += 100
    distance = np.linalg.norm(np.subtract(arrays.sketch(x)["values"], arrays.sketch(y)["values"]))
    assert 0.3 < distance / np.sqrt(np.mean((x - y) ** 2)) < 3


def test_the_table_replaces_a_row_and_refuses_partial_results(part, tmp_path):
    verdict, write_row = part("verdict").Verdict, part("table").write_row
    page = tmp_path / "page.md"
    page.write_text("| Toolkit | Architectures |\n|---|---|\n| A | 0 |\n| B | 1 |\n\n| A | other table |\n")
    stages = {"a": "matches", "b": "trains", "c": "fails to build", "d": "fails on Paddle"}
    verdicts = {name: verdict(stage) for name, stage in stages.items()}
    write_row(page, "A", verdicts)
    rows = ["| A | 4 | 3 | 2 | 2 | 1 (33.3%) | `b`, `c` |", "| B | 1 |", "", "| A | other table |"]
    assert page.read_text().splitlines()[2:] == rows
    with pytest.raises(SystemExit, match="incomplete"):
        write_row(page, "A", verdicts | {"e": verdict("not run")})
