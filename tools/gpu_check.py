"""Checks on a CUDA machine what a CPU cannot: the kernels, AMP and fused programs.

    python tools/gpu_check.py [--dry-run] [CHECK ...]

A check is a function that takes a `Machine`, yields lines to print, and raises if it fails. To add one,
put it in `gpu_checks/` and name it in `CHECKS`.
"""

import argparse
import importlib.util
import sys
import time
import traceback
from collections.abc import Callable, Iterator

import torch
from gpu_checks import (
    custom_op,
    detection,
    kernel_speed,
    kernel_values,
    lifecycle,
    models,
    programs,
    ranks,
    tensorrt,
    training,
)
from gpu_checks.machine import Machine, Skipped

CHECKS: dict[str, Callable[[Machine], Iterator[str]]] = {
    "kernel-values": kernel_values.every_plan,
    "kernel-autograd": kernel_values.autograd,
    "kernel-large": kernel_values.over_32_bits,
    "amp": training.mixed_precision,
    "fused-pass": training.fused_pass,
    "compile": programs.compile_switch,
    "cuda-graphs": programs.cuda_graphs,
    "nms": detection.nms_on_device,
    "custom-op": custom_op.from_cuda_source,
    "lifecycle": lifecycle.train_save_serve,
    "tensorrt": tensorrt.predictor,
    "ranks": ranks.over_nccl,
    "kernel-speed": kernel_speed.benchmark,
    "model-speed": models.speed,
}


def run_check(name: str, machine: Machine) -> str:
    print(f"\n{name}", flush=True)
    start = time.perf_counter()
    verdict = "PASS"
    try:
        for line in CHECKS[name](machine):
            print(f"  {line}", flush=True)
    except Skipped as reason:
        print(f"  Skipped: {reason}.")
        verdict = "SKIP"
    except Exception:
        traceback.print_exc(file=sys.stdout)
        verdict = "FAIL"
    print(f"{verdict} {name} ({time.perf_counter() - start:.0f} s)", flush=True)
    return verdict


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"default: all of {', '.join(CHECKS)}")
    parser.add_argument("--dry-run", action="store_true", help="run the same code on a CPU, at tiny sizes")
    args = parser.parse_args(argv)
    if unknown := [name for name in args.checks if name not in CHECKS]:
        parser.error(f"unknown check {unknown[0]!r}; choose from {', '.join(CHECKS)}")
    if not args.dry_run and not torch.cuda.is_available():
        parser.error("torch sees no CUDA device; --dry-run runs the checks on a CPU")
    if importlib.util.find_spec("triton") is None:
        parser.error("Triton is not installed; run `pip install triton`")

    machine = Machine(torch.device("cpu" if args.dry_run else "cuda"))
    print(machine.describe())
    names = args.checks or list(CHECKS)
    verdicts = [run_check(name, machine) for name in names]
    print(
        f"\n{verdicts.count('PASS')} passed, {verdicts.count('FAIL')} failed, {verdicts.count('SKIP')} skipped"
    )
    return int("FAIL" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
