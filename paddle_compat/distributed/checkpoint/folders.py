"""The folders that saves make inside a checkpoint's path, which may hold anything else beside them.

Each save goes to a new `distcp_save_N` folder, and the older ones are removed once it is complete. So a job that dies
while it saves still has the checkpoint from before.
"""

import re
from contextlib import suppress
from pathlib import Path

_PREFIX = "distcp_save_"
#: Earlier releases saved under this name. Other programs use it too, so such a folder is read and never removed.
_SHARED_PREFIX = "version_"
_OUR_FILE = re.compile(r"\.metadata(\.tmp)?|__\d+_\d+\.distcp")


def _numbered(path: Path, prefix: str = _PREFIX) -> list[tuple[int, Path]]:
    matches = ((re.fullmatch(rf"{prefix}(\d+)", child.name), child) for child in path.glob(f"{prefix}*"))
    return sorted((int(match[1]), child) for match, child in matches if match)


def next_number(path: Path) -> int:
    return max((number + 1 for number, _ in _numbered(path)), default=0)


def folder_for(path: Path, number: int) -> Path:
    return path / f"{_PREFIX}{number}"


def remove_before(path: Path, number: int) -> None:
    """A file that someone else has put in one of the folders stays, and so does that folder."""
    for older, folder in _numbered(path):
        if older < number and folder.is_dir() and not folder.is_symlink():
            for file in sorted(
                folder.iterdir()
            ):  # The metadata goes first: without it, no load tries the rest.
                if _OUR_FILE.fullmatch(file.name):
                    file.unlink()
            with suppress(OSError):
                folder.rmdir()


def latest(path: Path) -> Path | None:
    saves = _numbered(path, _SHARED_PREFIX) + _numbered(path)
    return next((folder for _, folder in reversed(saves) if (folder / ".metadata").is_file()), None)
