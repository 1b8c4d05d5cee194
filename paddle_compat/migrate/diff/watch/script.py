"""Runs the script under the watchers, and writes down how that went."""

from __future__ import annotations

import json
import multiprocessing
import os
import runpy
import sys
import traceback
from typing import Any

from .chance import remove_chance
from .dygraph import DygraphWatcher
from .framework import paddle
from .names import LayerNames
from .programs import ProgramWatcher
from .tape import Stop, Tape


def watch(tape: Tape, command: list[str], result_file: str) -> None:
    """Ends the process: a script that is stopped early may have threads and workers that never would."""
    names = LayerNames(tape)
    DygraphWatcher(tape, names)
    ProgramWatcher(tape, names)
    remove_chance(tape)
    sys.argv = command
    sys.path.insert(0, os.path.dirname(os.path.realpath(command[0])))
    result: dict[str, Any] = {"version": paddle.__version__, "was_stopped": False, "error": ""}
    try:
        runpy.run_path(os.path.abspath(command[0]), run_name="__main__")
    except Stop:
        result["was_stopped"] = True
    except SystemExit as exit:
        result["error"] = f"The script exited with {exit.code!r}." if exit.code else ""
    except Exception as error:
        result["error"] = _described(error)
    with open(result_file + ".part", "w", encoding="utf-8") as file:
        json.dump({**result, **tape.result(), "losses": tape.losses}, file)
    os.replace(result_file + ".part", result_file)
    sys.stdout.flush()
    for child in multiprocessing.active_children():
        child.terminate()
    os._exit(0)


def _described(error: Exception) -> str:
    here = os.path.dirname(os.path.abspath(__file__))
    frames = traceback.extract_tb(error.__traceback__)
    kept = [
        frame for frame in frames if not frame.filename.startswith(here) and "runpy" not in frame.filename
    ]
    return "".join(
        [*traceback.format_list(kept), *traceback.format_exception_only(type(error), error)]
    ).rstrip()
