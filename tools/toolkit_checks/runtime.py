"""Starts a toolkit's program, here or on a real Paddle."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent


class Runtime(NamedTuple):
    python: list[str] | None  # None for paddle_compat
    packages: Path
    repository: Path

    def run(
        self, arguments: Sequence[object], api: str = "2.6", **options: Any
    ) -> subprocess.CompletedProcess:
        """Run a script or `-m` module on one CPU thread. The options are those of `subprocess.run`."""
        python = self.python or [sys.executable, "-m", "paddle_compat", "run", "--api", api]
        env = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, [self.packages, HERE.parent])),
            "PADDLE_COMPAT_OFFLINE": "1",
            "PYTHONHASHSEED": "0",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            # Freed memory is used again, in place of fresh pages for every tensor.
            "MALLOC_MMAP_MAX_": "0",
            "MALLOC_TRIM_THRESHOLD_": str(2**33),
            "CUDA_VISIBLE_DEVICES": "",
            # PaddleOCR runs pip when it misses a package.
            "PIP_NO_INDEX": "1",
            "PIP_DRY_RUN": "1",
            "NO_ALBUMENTATIONS_UPDATE": "1",
        }
        env |= options.pop("env", {})
        return subprocess.run([*python, str(HERE / "offline.py"), *map(str, arguments)], env=env, **options)
