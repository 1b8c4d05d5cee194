import socket
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_compat.distributed.launch import launch
from paddle_compat.distributed.spawning import free_endpoints

JOB = str(Path(__file__).parent / "jobs" / "failing_once.py")


@pytest.mark.parametrize("ordered", [True, False])
def test_two_launchers_run_one_job_and_restart_it(tmp_path, ordered):
    command = [
        sys.executable,
        "-m",
        "paddle_compat.distributed.launch",
        "--nnodes",
        "2",
        "--max_restart",
        "1",
    ]
    command += ["--master", *free_endpoints(1), "--nproc_per_node", "1"]
    launchers = [
        subprocess.Popen(
            [*command, f"--rank={i if ordered else -1}", "--log_dir", tmp_path / str(i), JOB, tmp_path]
        )
        for i in range(2)
    ]
    try:
        assert [launcher.wait(300) for launcher in launchers] == [0, 0]
    finally:
        for launcher in launchers:
            launcher.terminate()
    assert (tmp_path / "died").exists()
    assert [(tmp_path / f"total.{rank}").read_text() for rank in range(2)] == ["3", "3"]


def test_a_port_in_use_is_named(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ["--ips", "127.0.0.1,127.0.0.1", "--rank", "0", "--start_port", str(taken.getsockname()[1])]
        monkeypatch.setattr(sys, "argv", ["fleetrun", *flags, JOB])
        with pytest.raises(SystemExit):
            launch()
    assert "the port is in use" in capsys.readouterr().err
