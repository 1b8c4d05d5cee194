"""Every way to get a gloo group gives one that survives many collectives in flight."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def found():
    job = Path(__file__).parent / "jobs" / "gloo_groups.py"
    result = subprocess.run([sys.executable, job], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_each_group_of_a_job_has_one_worker(found):
    assert found["job"] == [[[1, "gloo"]] * 4] * 2


@pytest.mark.parametrize("way", ["mesh_alone", "gloo_env"])
def test_gathers_that_end_together(found, way):
    assert found[way] == [[30_000, 1]]


def test_a_group_that_torch_makes_is_unchanged(found):
    assert found["made_by_torch"] == [2]
