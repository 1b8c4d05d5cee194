"""Launchers are forked, and most ranks are plain Python, so that few processes import torch."""

import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.distributed.launch import agent, launch
from paddle_compat.distributed.spawning import free_endpoints

JOB = str(Path(__file__).parent / "jobs" / "resuming.py")

#: Rank 0 starts a child, and both ignore SIGTERM if asked to. Once all are up, rank 1 does as it is told.
STUBBORN = """
import os, pathlib, signal, subprocess, sys, time
folder, action = pathlib.Path(sys.argv[1]), sys.argv[2]
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "300"])
for pid in (child.pid, os.getpid()):
    (folder / f"{pid}.pid").touch()
while os.environ["PADDLE_TRAINER_ID"] == "0" or len(list(folder.glob("*.pid"))) < 4 or action == "wait":
    time.sleep(0.05)
exec(action)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def launch_with(arguments, errors):
    sys.argv, sys.stderr = ["fleetrun", *map(str, arguments)], errors.open("w", buffering=1)
    launch()


class Machines:
    def __init__(self, folder):
        self.folder, self.launchers = folder, []

    def start(self, count, *arguments, ordered=True):
        master = ["--master", *free_endpoints(1), "--nnodes", count, "--nproc_per_node", 2 // count]
        for i in range(count):
            self.add(*master, f"--rank={i if ordered else -1}", *arguments)

    def add(self, *arguments):
        i = len(self.launchers)
        job = (["--log_dir", self.folder / f"log{i}", *arguments], self.folder / f"errors{i}")
        self.launchers.append(multiprocessing.get_context("fork").Process(target=launch_with, args=job))
        self.launchers[-1].start()

    def script(self, source):
        (self.folder / "job.py").write_text(source)
        return self.folder / "job.py"

    def results(self):
        for launcher in self.launchers:
            launcher.join(300)
        wait_until(lambda: not any(is_running(path.stem) for path in self.folder.glob("*.pid")))
        return [(x.exitcode, (self.folder / f"errors{i}").read_text()) for i, x in enumerate(self.launchers)]


@pytest.fixture
def machines(tmp_path):
    yield (made := Machines(tmp_path))
    for launcher in made.launchers:
        launcher.kill()


def test_a_killed_job_on_two_machines_resumes_to_the_unbroken_weights(machines, tmp_path, static):
    machines.start(2, "--max_restart", 1, JOB, tmp_path)
    for status, errors in machines.results():
        assert status == 0 and "Rank 1 failed first: it was killed by SIGKILL" in errors, errors
    assert (tmp_path / "8.saved").read_text() == "resumed from 3"
    (tmp_path / "alone").mkdir()
    runpy.run_path(JOB)["train"](tmp_path / "alone")
    got, want = (paddle.static.load_program_state(str(tmp_path / name)) for name in ("8", "alone/8"))
    for name, weight in want.items():
        np.testing.assert_allclose(got[name], weight, atol=1e-5)


def test_machines_in_any_order_restart_together_and_know_all_endpoints(machines, tmp_path):
    source = """
import os, pathlib, sys
rank, marker = os.environ["PADDLE_TRAINER_ID"], pathlib.Path(sys.argv[1], "failed")
if rank == "1" and not marker.exists():
    marker.touch()
    sys.exit(3)
print(rank, os.environ["PADDLE_TRAINER_ENDPOINTS"].split(",").index(os.environ["PADDLE_CURRENT_ENDPOINT"]))
"""
    machines.start(2, "--max_restart", 1, machines.script(source), tmp_path, ordered=False)
    assert [status for status, _ in machines.results()] == [0, 0]
    last_lines = [(tmp_path / f"log{i}" / "workerlog.0").read_text().splitlines()[-1] for i in range(2)]
    assert sorted(last_lines) == ["0 0", "1 1"]


@pytest.mark.parametrize(
    ("count", "arguments", "words"),
    [
        (1, ["raise ValueError('no data')", "stubborn"], "ValueError: no data"),
        (2, ["os.kill(os.getpid(), 9)"], "killed by SIGKILL"),
    ],
)
def test_a_failure_ends_every_process_and_is_named_on_every_machine(
    count, arguments, words, machines, tmp_path
):
    machines.start(count, machines.script(STUBBORN), tmp_path, *arguments)
    for status, errors in machines.results():
        assert status == 1 and "Rank 1 failed first" in errors and words in errors, errors


@pytest.mark.parametrize(
    ("lost", "words"), [(0, "The launcher at --master has ended"), (1, "machine 1 has been")]
)
def test_a_lost_launcher_ends_the_job(lost, words, machines, tmp_path, monkeypatch):
    monkeypatch.setattr(agent, "SILENCE_SECONDS", 3 if lost else 60)
    machines.start(2, machines.script(STUBBORN), tmp_path, "wait")
    wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 4)
    os.kill(machines.launchers[lost].pid, signal.SIGKILL)
    status, errors = machines.results()[1 - lost]
    assert status == 1 and words in errors


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--ips 127.0.0.1,127.0.0.1 --rank 0 --start_port {port}", "the port is in use"),
        ("--master 127.0.0.1:{port}", "the port is in use"),
        ("--gpus 0,99", "--gpus 0,99: "),
        ("--server_num 2", "needs --workers, or a --worker_num"),
        ("--heter_worker_num 2", "--heter_worker_num: "),
        ("--nnodes 2:1", "--nnodes: invalid"),
        ("--log_overwrite maybe", "--log_overwrite: invalid"),
        ("--nnodes 2", "--master must be HOST:PORT"),
    ],
)
def test_a_bad_flag_is_named(flags, words, monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(
            sys, "argv", ["fleetrun", *flags.format(port=taken.getsockname()[1]).split(), JOB]
        )
        with pytest.raises(SystemExit):
            launch()
    assert words in capsys.readouterr().err


def test_a_job_on_one_machine_listens_only_on_loopback(machines, tmp_path):
    machines.add("--nproc_per_node", 2, Path(JOB).with_name("listening.py"), tmp_path)
    assert machines.results()[0][0] == 0
    for rank in "01":
        assert (tmp_path / rank).read_text().split() == ["127.0.0.1"] * 3  # The store, and two groups.


def test_paddles_variables_override_the_flags(machines, tmp_path, monkeypatch, virtual_gpus):
    variables = {"NNODES": 2, "MASTER": free_endpoints(1)[0], "DEVICES": "3,2", "NPROC_PER_NODE": 1}
    for name, value in variables.items():
        monkeypatch.setenv(f"PADDLE_{name}", str(value))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    script = machines.script("from os import environ as e; print(e['WORLD_SIZE'], e['FLAGS_selected_gpus'])")
    for i, overwrite in enumerate(["True", "False"]):
        (tmp_path / f"log{i}").mkdir()
        (tmp_path / f"log{i}" / "workerlog.0").write_text("old\n")
        machines.add("--nnodes", 1, "--log_overwrite", overwrite, "--enable_gpu_log", 0, script)
    assert [status for status, _ in machines.results()] == [0, 0]
    assert [(tmp_path / f"log{i}" / "workerlog.0").read_text() for i in range(2)] == ["2 1\n", "old\n2 1\n"]


def test_a_machine_can_join_an_elastic_job(machines, tmp_path):
    source = """
import os, pathlib, sys, time
pathlib.Path(sys.argv[1], f"{os.environ['RANK']}_of_{os.environ['WORLD_SIZE']}").touch()
time.sleep(300 * (os.environ["WORLD_SIZE"] == "1"))
"""
    flags = ["--master", *free_endpoints(1), "--nnodes", "1:2", "--elastic_timeout", 1]
    machines.add(*flags, machines.script(source), tmp_path)
    wait_until((tmp_path / "0_of_1").exists)
    machines.add(*flags, tmp_path / "job.py", tmp_path)
    assert [status for status, _ in machines.results()] == [0, 0]
    assert sorted(path.name for path in tmp_path.glob("*_of_*")) == ["0_of_1", "0_of_2", "1_of_2"]


@pytest.mark.parametrize("flags", [["--elastic_level", 1], ["--nnodes", "1:2"]])
def test_an_elastic_job_starts_again_three_times(machines, tmp_path, flags):
    machines.add(*flags, machines.script("print('try'); exit(3)"))
    assert machines.results()[0][0] == 1
    assert (tmp_path / "log0" / "workerlog.0").read_text() == "try\n" * 4


def test_a_parameter_server_jobs_processes_know_their_roles(machines, tmp_path):
    source = """
from os import environ as e
own = e["PADDLE_PSERVERS_IP_PORT_LIST" if e["TRAINING_ROLE"] == "PSERVER" else "PADDLE_TRAINER_ENDPOINTS"]
print(e["TRAINING_ROLE"], own.split(",").index(e["POD_IP"] + ":" + e["PADDLE_PORT"]), e["PADDLE_TRAINERS_NUM"])
"""
    machines.add("--server_num", 1, "--worker_num", 2, machines.script(source))
    assert machines.results()[0][0] == 0
    logs = {path.name: path.read_text().strip() for path in (tmp_path / "log0").iterdir()}
    assert logs == {"workerlog.0": "TRAINER 0 2", "workerlog.1": "TRAINER 1 2", "serverlog.0": "PSERVER 0 2"}


def test_windows_is_refused_by_name(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["fleetrun", JOB])
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit):
        launch()
    assert "Windows" in capsys.readouterr().err


def test_torchrun_names_the_rank_that_raised_and_not_one_that_lost_it(tmp_path):
    (tmp_path / "job.py").write_text("""
import paddle
paddle.distributed.barrier()
if paddle.distributed.get_rank() == 1:
    paddle.distributed.destroy_process_group()
    __import__("time").sleep(1.5)
    raise ValueError("no data")
paddle.distributed.barrier()
""")
    command = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=2"]
    command += [f"--master-port={free_endpoints(1)[0].split(':')[1]}", "-m", "paddle_compat", "run", "job.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 1 and "ValueError: no data" in result.stderr.partition("Root Cause")[2]
