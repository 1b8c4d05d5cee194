"""Every way to get a gloo group gives one that survives many collectives in flight, and Python's exit."""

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
    *_, report, last_words = result.stdout.splitlines()
    return json.loads(report) | {"last_words": last_words}


def test_python_ends_only_after_the_worker(found):
    assert found["last_words"] == "freed"


def test_spawn_listens_only_on_loopback(found):
    assert found["listening"] == [["127.0.0.1"] * 3] * 2  # The store, and two groups.


def test_ranks_can_leave_a_job_and_join_it_again(found):
    assert found["joining_twice"] == [[2, 2]] * 2


def test_each_group_of_a_job_has_one_worker(found):
    assert found["job"] == [[[1, "gloo"]] * 4] * 2


@pytest.mark.parametrize("way", ["mesh_alone", "gloo_env"])
def test_gathers_that_end_together(found, way):
    assert found[way] == [[30_000, 1]]


def test_a_group_that_torch_makes_is_unchanged(found):
    assert found["made_by_torch"] == [2]
