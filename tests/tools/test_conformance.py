import runpy
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / "tools"
CASES = """
import os, unittest, paddle
class T(unittest.TestCase):
    def test_a(self): assert paddle.__version__ == "2.5.2"
    def test_b(self): raise ValueError("off by 12")
    def test_c(self): raise ValueError("off by 3.5")
    def test_d(self): self.skipTest("no")
    def test_e(self): os._exit(1)
"""


def test_conformance_counts_groups_and_writes(tmp_path):
    (tmp_path / "test_sgd.py").write_text(CASES)
    (tmp_path / "test_fft.py").write_text("import absent_module")
    (tmp_path / "list").write_text("".join(f"test_sgd.py::T::test_{c}\n" for c in "abcde") + "test_fft.py")
    page = tmp_path / "page.md"
    page.write_text("# Page\n\n### Mine\n\nstale\n\n### Other\n\nkept\n")
    command = [sys.executable, TOOLS / "conformance.py", tmp_path, "--api=2.5", f"--list={tmp_path}/list"]
    out = subprocess.check_output([*command, "--write=Mine", f"--page={page}"], text=True)
    for line in ("2  ValueError: off by N", "1  skipped", "1  crashed", "1  ModuleNotFoundError"):
        assert line in out
    text = page.read_text()
    assert "| Optimizers and AMP | 1 of 5 (20.0%) |" in text and "1 of 6" in text
    assert "stale" not in text and text.endswith("### Other\n\nkept\n")


def test_api_coverage_names_what_is_absent(tmp_path):
    (tmp_path / "names").write_text("paddle.nn.Linear\t9\npaddle.nn.Nothing\npaddle.nowhere.f\n")
    runpy.run_path(str(TOOLS / "api_coverage.py"))["main"](
        [f"2.6={tmp_path}/names", f"--page={tmp_path}/page"]
    )
    text = (tmp_path / "page").read_text()
    assert "1 of 3 names" in text and "| `paddle.nn` | 1 of 2 | `Nothing` |" in text
