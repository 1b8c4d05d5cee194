import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import torch

pytest.importorskip("triton")
TOOLS = Path(__file__).parents[2] / "tools"


@pytest.fixture
def gpu_check(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    return importlib.import_module("gpu_check")


def test_the_dry_run_passes_every_check(gpu_check, tmp_path):
    command = [sys.executable, TOOLS / "gpu_check.py", "--dry-run"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert [line.split()[1] for line in result.stdout.splitlines() if line.startswith("PASS")] == [
        name for name in gpu_check.CHECKS if name not in ("tensorrt", "cuda-graphs", "custom-op")
    ]
    assert "SKIP tensorrt" in result.stdout


@pytest.mark.parametrize(
    "check", ["kernel-values", "kernel-autograd", "kernel-large", "fused-pass", "kernel-speed"]
)
def test_a_wrong_kernel_fails_the_check(gpu_check, monkeypatch, capsys, check):
    monkeypatch.setattr("paddle_compat.kernels.launcher._launch_kernel", lambda gemm, *_: gemm.out.zero_())
    assert gpu_check.main(["--dry-run", check]) == 1
    output = capsys.readouterr().out
    assert f"FAIL {check}" in output
    assert "AssertionError" in output


@pytest.mark.parametrize(("argv", "message"), [([], "no CUDA device"), (["speed"], "unknown check 'speed'")])
def test_usage_errors(gpu_check, monkeypatch, capsys, argv, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit):
        gpu_check.main(argv)
    assert message in capsys.readouterr().err
