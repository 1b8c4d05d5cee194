"""One side of `probe.py`: run a file's probes on whichever `paddle` this Python has. It keeps to Python 3.7.

probe_side.py PROBES ANSWERS REGEX
"""

from __future__ import annotations

import ast
import importlib
import json
import os
import re
import runpy
import signal
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

SECONDS = 60
#: Loaded once, so that each probe's process need not.
PRELOADED = (
    "paddle paddle.nn paddle.optimizer paddle.static paddle.jit paddle.io paddle.amp paddle.autograd paddle.fluid "
    "paddle.fluid.layers paddle.fluid.dygraph paddle.fluid.optimizer"
)


def as_data(value: Any) -> Any:
    """A result as JSON. A tensor or an array gives its type, shape and values."""
    if type(value).__name__ in ("VarType", "DataType", "dtype"):
        name = str(value).rpartition(".")[2].lower()
        return name.replace("fp", "float").replace("bf16", "bfloat16")
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, dict):
        return {str(key): as_data(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_data(item) for item in value]
    if isinstance(value, np.ndarray) or hasattr(value, "numpy") or hasattr(value, "lod"):
        array = np.array(value.numpy() if hasattr(value, "numpy") else value)
        shape = value.shape() if callable(value.shape) else value.shape
        return {"dtype": array.dtype.name, "shape": list(shape), "values": as_data(array.ravel().tolist())}
    return f"<{type(value).__name__}>"


def from_source(source: str, names: dict[str, Any]) -> Callable[[], Any]:
    """A probe of statements, whose value is that of the last. It gets a file, since `to_static` reads source."""

    def probe() -> Any:
        text = textwrap.dedent(source).strip()
        handle, path = tempfile.mkstemp(".py", dir=os.getcwd())
        with open(handle, "w") as file:
            file.write(text + "\n")
        tree: Any = ast.parse(text)
        last, scope = ast.Expression(tree.body.pop().value), dict(names)
        exec(compile(tree, path, "exec"), scope)
        return eval(compile(last, path, "eval"), scope)

    return probe


def probes_in(names: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    listed = names.get("PROBES", {})
    if isinstance(listed, str):
        listed = [part for part in re.split(r"\n(?=[^\s])(?<!\\\n)", listed) if part.strip()]
        listed = [part.replace("\n ", "\n") for part in listed if not part.startswith("#")]
    if not isinstance(listed, dict):
        listed = {" ".join(source.split()): source for source in listed}
    found = {name[6:]: function for name, function in names.items() if name.startswith("probe_")}
    found.update({name: from_source(p, names) if isinstance(p, str) else p for name, p in listed.items()})
    return found


def answer(probe: Callable[[], Any]) -> dict[str, Any]:
    signal.alarm(SECONDS)
    try:
        return {"value": as_data(probe())}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[-200:]}"}


def in_child(probes: list[tuple[str, Callable[[], Any]]], reset: Callable[[], Any]) -> dict[str, Any]:
    """The answers that one new process gives, up to and with the probe that kills it."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as lines:
        child = os.fork()
        if not child:
            try:
                os.setpgid(0, 0)
                os.chdir(scratch)
                for _, probe in probes:
                    reset()
                    print(json.dumps(answer(probe)), file=lines, flush=True)
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)  # Workers that it left behind.
        lines.seek(0)
        given = [json.loads(line) for line in lines]
    return dict(zip((name for name, _ in probes), [*given, {"error": f"died or hung (status {status})"}]))


def main(file: str, target: str, pattern: str) -> None:
    warnings.simplefilter("ignore")
    for module in PRELOADED.split():
        with suppress(ImportError):
            importlib.import_module(module)
    names = runpy.run_path(file)
    waiting = [(name, probe) for name, probe in probes_in(names).items() if re.search(pattern, name)]
    answers: dict[str, Any] = {}
    while waiting:
        given = in_child(waiting if names.get("SHARE_A_PROCESS") else waiting[:1], names.get("reset", list))
        answers.update(given)
        waiting = waiting[len(given) :]
    with open(target, "w") as out:
        json.dump(answers, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
