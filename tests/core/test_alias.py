import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import paddle_compat


@pytest.mark.parametrize("path", ["", ".nn.functional", ".nn.layer.norm", ".fluid.core"])
def test_both_names_give_one_module(path):
    module = importlib.import_module(f"paddle{path}")
    assert module is importlib.import_module(f"paddle_compat{path}")
    assert module.__spec__.name == f"paddle_compat{path}"


def test_renamed_packages_and_deep_paths():
    from paddle.base.core import VarDesc
    from paddle.nn.layer.common import Linear

    assert VarDesc is paddle_compat.fluid.core.VarDesc
    assert Linear is paddle_compat.nn.Linear
    assert importlib.util.find_spec("paddle.nn") is not None
    assert importlib.util.find_spec("paddle.no_such_package") is None


def test_a_missing_name_suggests_the_nearest():
    message = "does not provide paddle.nn.Linaer. Nearest: Linear"
    with pytest.raises(AttributeError, match=message):
        _ = paddle_compat.nn.Linaer
    with pytest.raises(ImportError, match=message):
        from paddle.nn import Linaer  # noqa: F401


def test_the_version_follows_the_level(level):
    assert paddle_compat.__version__ == "2.6.2"
    level("1.8")
    assert paddle_compat.__version__ == "1.8.5"


def test_a_legacy_path_lends_a_name_from_any_of_its_modules():
    from paddle_compat.static.nn.common import deformable_conv

    assert deformable_conv.__module__ == "paddle_compat.static.nn.convolution"


def test_a_legacy_module_lists_its_names_in_its_dict():
    found = {name.lower(): value for name, value in vars(paddle_compat.nn.layer.activation).items()}
    assert found["relu"] is paddle_compat.nn.ReLU
    assert found["hardswish"] is paddle_compat.nn.Hardswish


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("paddle", "Model save ones"),
        ("paddle.fluid", "Executor layers optimizer"),
        ("paddle.fluid.dygraph", "Linear Sequential guard"),
        ("paddle.static", "save_inference_model data"),
    ],
)
def test_import_star_gives_the_names_that_load_lazily(module, names):
    imported = {}
    exec(f"from {module} import *", imported)
    assert set(names.split()) <= imported.keys()


@pytest.mark.skipif(not importlib.util.find_spec("setuptools"), reason="needs setuptools")
def test_setuptools_imports_after_pip_as_it_does_with_paddle():
    script = "import paddle_compat, sys; assert 'setuptools' not in sys.modules; import pip, setuptools"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_clone_has_its_kernels_without_an_editable_install():
    """Without `site`, Python has the libraries by their paths, and not the install's finder."""
    root = Path(paddle_compat.__file__).parents[1]
    code = "import sys; sys.path += sys.argv[1:]; import paddle_compat.kernels as k; print(k.__file__)"
    made = subprocess.run(
        [sys.executable, "-S", "-c", code, *sys.path], cwd=root, capture_output=True, text=True
    )
    assert made.stdout.strip() == str(root / "kernels" / "__init__.py"), made.stderr
