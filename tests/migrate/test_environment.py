"""`doctor`, `install`, the hints after a traceback, and the notebook extension."""

import importlib.metadata
import os
import runpy
import subprocess
import sys
import venv
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import _torch_private
from paddle_compat._core.state import set_level, state
from paddle_compat.migrate import cli, install
from paddle_compat.migrate.hints import hint_for
from paddle_compat.migrate.tested import TESTED


@pytest.fixture(autouse=True)
def own_process_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shutil.which", lambda name: None)
    with (
        mock.patch.dict(os.environ),
        mock.patch.object(sys, "path", list(sys.path)),
        mock.patch.object(sys, "argv"),
    ):
        yield


def put_real_paddle(folder):
    for path in ("paddle/base", "paddle/version", "paddlepaddle_gpu-2.6.2.post120.dist-info"):
        (folder / path).mkdir(parents=True)
    (folder / "paddle/__init__.py").touch()
    (folder / "paddle/version/__init__.py").write_text("full_version     = '2.6.2'")


def test_the_doctor_gives_each_conflict_a_remedy(tmp_path, capsys):
    (tmp_path / "paddle").mkdir()  # Without `__init__.py` it hides nothing.
    assert cli.main(["doctor", "--api", "2.4"]) == 0
    assert "2.4 (--api), so paddle.__version__ is 2.4.2" in capsys.readouterr().out
    (tmp_path / "paddle/__init__.py").touch()
    put_real_paddle(tmp_path / "site")
    sys.path.append(str(tmp_path / "site"))
    os.environ["PADDLE_COMPAT_KERNELS"] = "fast"
    assert cli.main(["doctor"]) == 1
    named, real, kernels = capsys.readouterr().out.split("Conflict: ")[1:]
    assert str(tmp_path / "paddle") in named and "Rename it" in named
    assert "real Paddle 2.6.2" in real and "pip uninstall paddlepaddle-gpu" in real
    assert "Unset PADDLE_COMPAT_KERNELS" in kernels


def test_the_doctor_says_what_is_untested_or_absent(monkeypatch, capsys):
    monkeypatch.setattr(torch, "__version__", "3.0.1+cpu")
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    assert cli.main(["doctor"]) == 0
    out = capsys.readouterr().out
    assert (
        "Untested: torch 3.0.1+cpu is outside" in out and "not on Darwin" in out and "No conflicts" not in out
    )
    monkeypatch.setattr(_torch_private, "absent", ["_foreach_add", "Tensor._values"])
    assert cli.main(["doctor"]) == 1
    assert "lacks Tensor._values, which" in capsys.readouterr().out


def test_the_docs_give_the_tested_versions():
    page = (Path(__file__).parents[2] / "docs/running.md").read_text(encoding="utf-8")
    assert all(f"{name} {oldest} to {newest}" in page for name, (oldest, newest) in TESTED.items())


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    assert capsys.readouterr().out == f"paddle-compat {importlib.metadata.version('paddle_compat')}\n"


def test_pip_takes_paddle_as_installed_at_the_chosen_release(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "_site_packages", lambda: tmp_path)
    monkeypatch.setattr("paddle_compat.migrate.options.choose_level", set_level)
    assert cli.main(["install"]) == cli.main(["install", "--api", "3.3"]) == 0
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "--dry-run", "--no-index", "paddlepaddle>=3"]
    done = subprocess.run(pip, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0 and "already satisfied: paddlepaddle>=3" in done.stdout
    for before, after in (("", "3.3"), ("2.4", "2.4")):
        os.environ["PADDLE_COMPAT_API"] = before
        runpy.run_path(str(tmp_path / "paddle_compat_alias/paddle/__init__.py"))
        assert os.environ["PADDLE_COMPAT_API"] == after


def test_a_numpy_that_refuses_a_conversion_is_named():
    error = TypeError("only 0-dimensional arrays can be converted to Python scalars")
    assert "numpy<2.4" in hint_for(error)


def test_install_and_uninstall_in_a_scratch_environment(tmp_path, monkeypatch, capsys):
    venv.create(tmp_path / "env")
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    monkeypatch.setattr(install, "_site_packages", lambda: site)
    os.environ.pop("PYTHONPATH", None)
    ours = [str(Path(paddle.__file__).parents[1]), str(Path(np.__file__).parents[1])]
    (site / "borrowed.pth").write_text("\n".join(ours))

    def python(code):
        done = subprocess.run([tmp_path / "env/bin/python", "-c", code], capture_output=True, text=True)
        return (done.stdout + done.stderr).splitlines()[-1]

    before = set(site.rglob("*"))
    assert cli.main(["install"]) == cli.main(["install"]) == 0
    assert python("from importlib.metadata import version; print(version('paddlepaddle-gpu'))") == "2.6.2"
    assert (
        python("from paddle.nn.layer.norm import LayerNorm as L; print(L.__module__)")
        == "paddle_compat.nn.norm"
    )
    assert (
        "from paddle_compat.nn.functional import *"
        in next(site.glob("*/paddle/nn/functional/*.pyi")).read_text()
    )
    assert cli.main(["uninstall"]) == cli.main(["uninstall"]) == 0
    assert set(site.rglob("*")) == before and "No module named 'paddle'" in python("import paddle")

    cli.main(["install"])
    put_real_paddle(site)
    assert python("import paddle; print(paddle.__path__[0])") == str(site / "paddle")
    cli.main(["uninstall"])
    assert [record.name for record in site.glob("*-info")] == ["paddlepaddle_gpu-2.6.2.post120.dist-info"]
    sys.path.append(str(site))
    with pytest.raises(SystemExit, match="1"):
        cli.main(["install"])
    assert "has a real Paddle" in capsys.readouterr().err and not list(site.glob("paddle_compat*"))


@pytest.mark.parametrize(
    ("line", "fails_at", "hint"),
    [
        ("loss.numpy()[0]", "2.6", "2.4"),
        ("loss[0]", "2.5", "2.4"),
        ("len(loss)", "3.3", "2.4"),
        ("list(loss.numpy())", "2.6", "2.4"),
        ("loss.shape[0]", "2.6", "2.4"),
        ("paddle.concat([loss, loss])", "2.6", "2.4"),
        ("x.reshape(3, 2)", "2.6", "3.3"),
        ("x.size(0)", "2.6", "3.3"),
        ("x.shape.numel()", "2.4", "3.3"),
        ("paddle.optimizer.AdamW(parameters=[x], weight_decay=1)", "2.6", "3.3"),
        ("x + x.astype('int64')", "3.3", "2.6"),
        ("paddle.add(x, x.astype('float64'))", "2.4", "2.6"),
        ("loss.backward()", "1.8", "2.6"),
        ("paddle.enable_static(); assert paddle.static.data('x', [1])", "3.3", "2.6"),
        ("paddle.fluid.layers.stack(x)", "2.6", "1.8"),
        ("x.shape[5]", "2.6", None),
        ("x[0, 0, 0]", "2.6", None),
        ("np.array(1)[0]", "2.4", None),
    ],
)
def test_a_hint_names_a_level_at_which_the_program_works(tmp_path, capsys, line, fails_at, hint):
    script = tmp_path / "a.py"
    x = "x = paddle.fluid.layers.ones([2, 3], 'float32')"
    loss = "loss = (paddle if hasattr(paddle, 'mean') else paddle.fluid.layers).mean(x)"
    script.write_text(f"import numpy as np, paddle\n{x}\n{loss}\n{line}\n")
    assert cli.main(["run", "--api", fails_at, str(script)]) == 1
    lines = capsys.readouterr().err.splitlines()
    assert any(str(script) in text for text in lines) and not any("runpy" in text for text in lines)
    if hint:
        assert lines[-1].endswith(f"Try --api {hint}")
        assert cli.main(["run", "--api", hint, str(script)]) == 0
    else:
        assert "--api" not in lines[-1]


def test_an_error_that_was_never_raised_has_no_hint():
    assert hint_for(IndexError("list index out of range")) is None


def test_the_notebook_extension(monkeypatch, capsys):
    shell = mock.Mock(events=mock.Mock(callbacks={"post_run_cell": []}))
    paddle.load_ipython_extension(shell)
    magic, _, name = shell.register_magic_function.call_args.args
    magic("--api 2.4  # a comment")
    assert (name, state.level.name, os.environ["PADDLE_COMPAT_API"]) == ("paddle_compat", "2.4", "2.4")
    with pytest.raises(ValueError, match="still 2.4"):
        magic("--api 9")
    set_level("2.6")
    with pytest.raises(IndexError) as caught:
        paddle.ones([2]).sum().numpy()[0]
    shell.events.register.call_args.args[1](SimpleNamespace(error_in_exec=caught.value))
    assert capsys.readouterr().err.endswith("Try %paddle_compat --api 2.4\n")
    monkeypatch.setitem(sys.modules, "paddle", ModuleType("paddle"))
    with pytest.raises(ImportError, match="Restart the kernel"):
        paddle.load_ipython_extension(shell)


def test_run_sets_the_imports_aside_from_the_collector(tmp_path):
    (script := tmp_path / "frozen.py").write_text("import gc; print(gc.get_freeze_count() > 10_000)")
    plain = {name: value for name, value in os.environ.items() if name != "PADDLE_COMPAT_TUNE_PROCESS"}
    command = [sys.executable, "-m", "paddle_compat", "run", script]
    assert subprocess.run(command, env=plain, capture_output=True, text=True).stdout == "True\n"
