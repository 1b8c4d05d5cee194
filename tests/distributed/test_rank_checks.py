"""The comparisons of `tools/rank_checks` on two ranks, over gloo."""

import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, Path(__file__).parents[2] / "tools" / "rank_check.py"]
#: These take seconds each, and are variants of ones that stay.
SLOW = """meshes.training.tensor meshes.dist_model checkpoints.whole_files.stage2* checkpoints.resume.one_*
    pipeline.training.plain tensor_parallel.training.plain overflow.float16_weights.stage3""".split()
SLOW += """static_rules.*.sharding static_rules.pure_fp16.[dp]* static_rules.amp.data static_memory.*peak.amp
    static_memory.sharded_state static_strategies.same.unbucketed static_strategies.same.recompute
    static_strategies.same.sharding static_strategies.same.tensor static_strategies.gradient_merge.data
    static_programs.resumed.pipeline*""".split()
COMMAND += [f"--skip={pattern}" for pattern in SLOW]


@pytest.mark.parametrize("ranks", [2])
def test_strategies_match_one_process(ranks):
    result = subprocess.run([*COMMAND, f"--ranks={ranks}"], capture_output=True, text=True, timeout=900)
    assert result.returncode == 0 and "PASS" in result.stdout, result.stdout + result.stderr
