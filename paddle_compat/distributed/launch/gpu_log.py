"""The log of the GPUs' load that the launcher keeps."""

import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

_QUERY = ("nvidia-smi", "--query-gpu=index,utilization.gpu,memory.total,memory.used,memory.free,timestamp")
_SECONDS = 5


def _record(path: Path) -> None:
    """A missing nvidia-smi or a full disk ends the log, and not the job."""
    with suppress(OSError, subprocess.CalledProcessError), path.open("w") as log:
        layout = "--format=csv"
        while True:
            subprocess.run([*_QUERY, layout], stdout=log, check=True)
            layout = "--format=csv,noheader"
            time.sleep(_SECONDS)


def start_gpu_log(path: Path) -> None:
    threading.Thread(target=_record, args=(path,), daemon=True).start()
