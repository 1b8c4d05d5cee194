import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("fluid_regression", "weights: 2.00 -1.00 0.50"),
        ("fluid_sequences", "accuracy on the last batch: 1.00"),
    ],
)
def test_example(name, printed, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
    assert capsys.readouterr().out.strip() == printed
