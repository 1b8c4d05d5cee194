import runpy
from pathlib import Path

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "check_source.py"))


def test_imports_by_a_string_are_shown_to_the_linter():
    source = """
_lazy_names(__name__, {"fluid.io": "save"})
importlib.import_module("paddle_compat.jit")
import_module("paddle.static")
import_module("scipy.special")
"""
    found = list(TOOL["modules_named_by_strings"](source))
    assert found == ["paddle_compat.fluid.io", "paddle_compat.jit", "paddle_compat.static"]
