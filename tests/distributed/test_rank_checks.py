"""Every comparison in `tools/rank_checks`, over gloo."""

import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, Path(__file__).parents[2] / "tools" / "rank_check.py"]


@pytest.mark.parametrize("ranks", [2])
def test_strategies_match_one_process(ranks):
    result = subprocess.run([*COMMAND, f"--ranks={ranks}"], capture_output=True, text=True, timeout=900)
    assert result.returncode == 0 and "PASS" in result.stdout, result.stdout + result.stderr
