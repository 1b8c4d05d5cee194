"""The launcher's flags, and the environment variables that stand for them."""

import argparse
import os
import sys

REFUSED_FLAGS = "heter_workers heter_worker_num heter_devices coordinators coordinator_num".split()

#: The flag that each variable overrides, as in Paddle.
_VARIABLES = {
    "POD_IP": "host",
    "PADDLE_TRAINER_NUM": "worker_num",
    "PADDLE_DEVICES": "gpus",
    **{
        f"PADDLE_{flag.upper()}": flag
        for flag in """master nnodes nproc_per_node rank ips start_port run_mode job_id log_dir log_level
            log_overwrite max_restart elastic_level elastic_timeout server_num""".split()
    },
}


def boolean(text: str) -> bool:
    if text.lower() in ("y", "yes", "t", "true", "on", "1"):
        return True
    if text.lower() in ("n", "no", "f", "false", "off", "0"):
        return False
    raise ValueError(text)


def count_or_range(text: str) -> tuple[int, int]:
    least, colon, most = text.partition(":")
    bounds = int(least), int(most if colon else least)
    if not 1 <= bounds[0] <= bounds[1]:
        raise ValueError(text)
    return bounds


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog="paddle.distributed.launch", description="Start a job's ranks.")
    add = made.add_argument
    add("--gpus", "--devices", "--selected_gpus", help="GPU ids with commas, as in CUDA_VISIBLE_DEVICES")
    add("--nproc_per_node", type=int, help="the number of ranks on this machine (default: one a GPU, or 1)")
    add("--log_dir", default="log", help="the folder for workerlog.N")
    add("--log_overwrite", type=boolean, default=False, help="empty the logs first (default: append)")
    add("--enable_gpu_log", type=boolean, default=True, help="write the GPUs' load to JOB_ID.gpu.log")
    add("--nnodes", type=count_or_range, default=(1, 1), help="the number of machines, or MIN:MAX")
    add("--master", help="HOST:PORT on one machine of the job, the same for all")
    add("--rank", type=int, default=-1, help="this machine's index, 0 at --master (default: any)")
    add("--ips", "--cluster_node_ips", help="all machines' addresses, in place of --nnodes and --master")
    add("--host", "--node_ip", help="this machine's address")
    add("--start_port", "--started_port", type=int, default=6070, help="the port at the first of --ips")
    add("--max_restart", type=int, help="how often all ranks start again (default: 3 if elastic, or 0)")
    add("--elastic_level", type=int, default=-1, help="1 or more: start all ranks again after a failure")
    add("--elastic_timeout", type=int, default=30, help="with MIN:MAX, the seconds to wait for more than MIN")
    add("--job_id", default="default", help="the job's name, the same on all machines")
    levels = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
    add("--log_level", type=str.upper, choices=levels, default="CRITICAL", help="of the agent")
    add("--run_mode", choices=["collective", "ps"], help="ps for a parameter-server job")
    add("--server_num", type=int, help="the servers of a parameter-server job on this machine")
    add("--worker_num", "--trainer_num", type=int, help="its workers")
    add("--servers", help="HOST:PORT of each server, with commas, in place of --server_num")
    add("--workers", "--trainers", help="the same for the workers")
    for flag in REFUSED_FLAGS:
        add(f"--{flag}", help=argparse.SUPPRESS)
    add("training_script")
    add("training_script_args", nargs=argparse.REMAINDER)
    return made


def parse() -> argparse.Namespace:
    args = parser().parse_args()
    for variable, flag in _VARIABLES.items():
        if text := os.environ.get(variable):
            print(f"{variable} sets --{flag} to {text}.", file=sys.stderr)
            setattr(args, flag, getattr(parser().parse_args([f"--{flag}={text}", "script"]), flag))
    if args.max_restart is None:
        args.max_restart = 3 if args.elastic_level > 0 or args.nnodes[0] < args.nnodes[1] else 0
    return args
