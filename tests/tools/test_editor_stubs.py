import runpy
from pathlib import Path

import paddle_compat as paddle

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "editor_stubs.py"))


def test_the_stubs_are_current():
    written = {file.name: file.read_text() for file in TOOL["FOLDER"].glob("*.py")}
    stale = [name for name, text in TOOL["stubs"]().items() if written.get(name) != text]
    assert not stale, "Run `python tools/editor_stubs.py`."
    assert "def matmul(self, y, " in written["tensor_members.py"] and '"Model"' in written["paddle.py"]


def test_a_shell_completes_names_that_are_not_loaded_yet():
    assert {"Model", "vision", "save"} <= set(dir(paddle)) and "save_inference_model" in dir(paddle.static)
