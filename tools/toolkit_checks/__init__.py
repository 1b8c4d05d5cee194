"""The parts of `tools/toolkits.py`. A toolkit is a module here that defines:

TITLE                      its name and release, as the table shows them
REPOSITORY                 the name of its clone's folder
architectures(repository)  {name: a function that builds a `Case`}
WORKFLOW_API               the API level that its trainer was written for
workflow(job)              takes one model through the toolkit's own commands, with a `workflow.Job`

`architectures` runs once with each Paddle, and imports the toolkit. The module itself imports neither.
"""

import importlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

TOOLKITS = ("ocr", "clas", "seg", "detection", "nlp")


class Case(NamedTuple):
    """A model and its calls. Each call returns tensors, in any nest of lists and dicts.

    `train` runs in training mode and is differentiated. `predict` runs before it, in evaluation mode.
    """

    model: Any
    train: Callable[[], Any]
    predict: Callable[[], Any] | None = None


def toolkit_names() -> list[str]:
    return [name for name in TOOLKITS if Path(__file__).with_name(f"{name}.py").exists()]


def toolkit_module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")
