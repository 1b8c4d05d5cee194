"""One side of a sweep: imports the toolkit once, and forks for each model that has no result yet.

python -m toolkit_checks.worker TOOLKIT REPOSITORY RESULTS LIMIT [PATTERN ...]
"""

import faulthandler
import gc
import json
import os
import random
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import numpy as np

import paddle

from . import Case, toolkit_module
from .step import fix_randomness, image, train_step, use_float64
from .sweep import FLOAT64, NAMES, result_path, selected


def save(path: Path, value: object) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(value))
    partial.replace(path)


def attempt(build: Callable[[], Case]) -> dict:
    random.seed(0)
    np.random.seed(0)
    built = False
    try:
        case = build()
        built = True
        np.random.seed(1)
        return {"built": True, "record": train_step(case)}
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return {"built": built, "error": " ".join(f"{type(error).__name__}: {error}".split())[:300]}


def attempt_in_child(build: Callable[[], Case], path: Path, limit: int) -> None:
    sys.stdout.flush()
    child = os.fork()
    if not child:
        try:
            log = os.open(path.with_suffix(".log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
            os.dup2(log, 1)
            os.dup2(log, 2)
            faulthandler.enable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_CPU, (limit, limit + 1))
            signal.alarm(20 * limit)
            result = attempt(build)
            save(path, result | {"seconds": round(time.process_time(), 1)})
            sys.stdout.flush()
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if not path.exists():
        late = -status in (signal.SIGXCPU, signal.SIGALRM)
        error = f"over the limit of {limit} s" if late else f"crashed with status {status}"
        save(path, {"built": False, "error": error})


def skip_random_initializers() -> None:
    """Every weight is about to be replaced, and drawing them takes much of real Paddle's time."""
    initializers = paddle.nn.initializer
    zero = initializers.Constant(0.0)
    for (
        name
    ) in "Normal TruncatedNormal Uniform XavierNormal XavierUniform KaimingNormal KaimingUniform".split():
        getattr(initializers, name).__call__ = lambda self, weight, block=None: zero(weight, block)


def warm_up() -> None:
    """Load what every model needs before the forks, so that it is loaded once."""
    model = paddle.nn.Sequential(paddle.nn.Conv2D(1, 1, 1), paddle.nn.BatchNorm2D(1), paddle.nn.Linear(2, 2))
    train_step(Case(model, lambda: model(image(1, 1, 2, 2))))
    gc.freeze()


def main(toolkit: str, repository: str, results: str, limit: str, *patterns: str) -> None:
    fix_randomness()
    if paddle.__name__ == "paddle":
        skip_random_initializers()
    if results.endswith(FLOAT64):
        use_float64()
    builders = toolkit_module(toolkit).architectures(Path(repository))
    save(Path(results).parent / NAMES, list(builders))
    warm_up()
    for name in selected(builders, patterns):
        path = result_path(Path(results), name)
        if not path.exists():
            attempt_in_child(builders[name], path, int(limit))


if __name__ == "__main__":
    main(*sys.argv[1:])
