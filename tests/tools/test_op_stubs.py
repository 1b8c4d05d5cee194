import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_stub_is_current():
    """In a process of its own, since other tests add ops to the table."""
    code = "import op_stubs; print(op_stubs.stub(), end='')"
    made = subprocess.run([sys.executable, "-c", code], cwd=ROOT / "tools", capture_output=True, text=True)
    is_current = made.stdout == (ROOT / "paddle_compat" / "_editor" / "_ops.py").read_text()
    assert is_current, made.stderr or "Run `python tools/op_stubs.py`."
    assert "def matmul_v2(self, X_: Tensor, Y_: Tensor, /, *, trans_x: Bool = ..." in made.stdout
