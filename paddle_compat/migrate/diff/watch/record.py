"""The real Paddle's side: `python record.py FOLDER STEPS LAST_STEP SCRIPT [ARGUMENTS]`."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from typing import Any

_NAME = "_paddle_compat_watch"


def main(folder: str, steps: str, last_step: str, *command: str) -> None:
    del sys.path[0]  # This folder's modules must not hide the script's.
    paddle = importlib.import_module("paddle")
    with open(command[0], "rb") as script:
        if re.search(rb"(?m)^import paddle_compat as paddle\b", script.read()):
            sys.modules["paddle_compat"] = paddle
    spec: Any = importlib.util.spec_from_file_location(
        _NAME, os.path.join(os.path.dirname(__file__), "__init__.py")
    )
    sys.modules[_NAME] = importlib.util.module_from_spec(spec)
    tape, script_module = (importlib.import_module(f"{_NAME}.{name}") for name in ("tape", "script"))
    recording = tape.Recording(folder, int(steps), int(last_step))
    script_module.watch(recording, list(command), os.path.join(folder, tape.INDEX))


if __name__ == "__main__":
    main(*sys.argv[1:])
