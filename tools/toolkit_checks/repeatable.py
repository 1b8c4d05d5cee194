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
    fix_randomness()
    model, train, _ = toolkit_module(toolkit).architectures(Path(repository))[architecture]()
    set_weights(model)
    # With statistics that don't fit its weights, a briefly trained model predicts the same for every input.
    for layer in model.sublayers():
        if hasattr(layer, "_variance"):
            layer._momentum = 0.1
    model.train()
    with paddle.no_grad():
        for _ in range(3):
            train()
    paddle.save(model.state_dict(), file)


def run(script: str, *arguments: str) -> None:
    fix_randomness()
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    (save_weights if sys.argv[1] == "weights" else run)(*sys.argv[2:])
