"""Makes a toolkit's training the same on both sides.

python -m toolkit_checks.repeatable weights TOOLKIT REPOSITORY ARCHITECTURE FILE   saves its fixed weights
python -m toolkit_checks.repeatable run SCRIPT [ARGUMENTS]                         runs with dropout off
"""

import os
import runpy
import sys
from pathlib import Path

import paddle

from . import toolkit_module
from .step import fix_randomness, set_weights


def save_weights(toolkit: str, repository: str, architecture: str, file: str) -> None:
    file = os.path.abspath(file)
    model = toolkit_module(toolkit).architectures(Path(repository))[architecture]().model
    set_weights(model)
    paddle.save(model.state_dict(), file)


def run(script: str, *arguments: str) -> None:
    fix_randomness()
    paddle.nn.Dropout.forward = lambda self, x: x
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    (save_weights if sys.argv[1] == "weights" else run)(*sys.argv[2:])
