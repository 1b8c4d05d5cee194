"""How a rank ends after an uncaught error, so that any launcher sees the first failure first."""

import json
import os
import re
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

#: The seconds that a failed rank has to exit. A thread or an unfinished collective could hold it for ever.
EXIT_SECONDS = 10
#: The seconds for which a rank that has only lost a peer waits for the launcher to stop it.
BYSTANDER_SECONDS = 15

_LOST_PEER = re.compile(
    r"(?is)(gloo|nccl|c10d|TCPStore).*"
    r"(connection (closed|reset)|broken pipe|remote process exited|socket closed|failed to recv)"
)


def _exit_soon() -> None:
    timer = threading.Timer(EXIT_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()


def before_exit(error: BaseException) -> None:
    if _LOST_PEER.search(str(error)):
        time.sleep(BYSTANDER_SECONDS)
    path = os.environ.get("TORCHELASTIC_ERROR_FILE")
    if path and not os.path.exists(path) and os.path.isdir(os.path.dirname(path)):  # torchrun shows this.
        details = {
            "py_callstack": "".join(traceback.format_exception(error)),
            "timestamp": str(int(time.time())),
        }
        Path(path).write_text(json.dumps({"message": {"message": repr(error), "extraInfo": details}}))
    _exit_soon()


class _Hook:
    def __init__(self) -> None:
        self.earlier = sys.excepthook

    def __call__(self, kind: Any, error: BaseException, stack: Any) -> None:
        self.earlier(kind, error, stack)
        if not (hasattr(sys, "ps1") or sys.flags.inspect or isinstance(error, KeyboardInterrupt)):
            before_exit(error)


def watch_for_errors() -> None:
    if not isinstance(sys.excepthook, _Hook):
        sys.excepthook = _Hook()
