"""Files that real Paddle wrote, with its results. `tools/roundtrip.py --keep` makes them."""

import importlib.util
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

SAMPLES = Path(__file__).with_name("samples")
FUNCTIONS = Path(__file__).with_name("function_samples")
TOOLS = Path(__file__).parents[2] / "tools"
CASES = sorted((path.parent.name, path.name) for path in SAMPLES.glob("*/*"))


def side(name="roundtrip_side"):
    """The cases, as the current level sees them."""
    spec = importlib.util.spec_from_file_location(name, TOOLS / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(("release", "name"), CASES)
def test_gives_paddles_results(release, name, level):
    level(release)
    cases = side()
    if release == "1.8":
        cases.paddle.enable_static()
    assert cases.check(cases.CASES[name], str(SAMPLES / release / name)) < 1e-5


def test_a_file_without_zero_dim_keeps_its_shapes_at_a_later_level():
    import paddle_compat as paddle

    old, new = (paddle.jit.load(SAMPLES / release / "jit_branches") for release in ("2.4", "2.6"))
    assert old(paddle.ones([2, 3]))[1].shape == [1]
    assert new(paddle.ones([2, 3]))[1].shape == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_json_model_may_have_been_through_an_editor(encoding, tmp_path, level):
    level("3.3")
    folder = shutil.copytree(SAMPLES / "3.3" / "static_model", tmp_path / "copy")
    text = json.dumps(json.loads((folder / "model.json").read_text()), indent=2)
    (folder / "model.json").write_text("\n" + text, encoding, newline="\r\n")
    cases = side()
    assert cases.check(cases.CASES["static_model"], str(folder)) < 1e-5


@pytest.mark.parametrize("name", sorted(path.name for path in FUNCTIONS.iterdir()))
def test_gives_the_results_of_a_function_that_paddle_3_exported(name, level, monkeypatch):
    level("3.3")
    monkeypatch.setitem(sys.modules, "roundtrip_side", shared := side())
    assert shared.check(side("roundtrip_functions").cases()[name], str(FUNCTIONS / name)) < 1e-5


@pytest.mark.parametrize(("writer", "name"), [("paddle_3.0", "jit_images"), ("ours", "jit_lists")])
def test_reads_the_json_of_other_writers(writer, name, level):
    level("3.3")
    cases = side()
    assert cases.check(cases.CASES[name], str(SAMPLES.with_name("pir_samples") / writer)) < 1e-5


def test_a_derivative_that_paddle_3_exported():
    """Of a sum through softmax, transposes, slices and norms, with the results of Paddle's predictor."""
    folder, cases = SAMPLES.with_name("pir_samples") / "derivative", side()
    got = cases.predicted(str(folder / "model"), [cases.wave(4, 3) + 1.5])
    assert cases.largest_error(got, [np.load(folder / "model.npy")]) < 1e-5
