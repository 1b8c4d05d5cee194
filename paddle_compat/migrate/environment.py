"""What else answers to the name `paddle` in this Python environment."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .pip_records import is_ours, records_in

#: The folder in site-packages that `paddle-compat install` makes, and the stem of the `.pth` file that names it.
ALIAS_FOLDER = "paddle_compat_alias"


class Claimant(NamedTuple):
    path: Path
    #: "alias" is ours, and "other" is somebody's module that happens to have the name.
    kind: Literal["real", "alias", "other"]
    version: str = ""


def claimants() -> Iterator[Claimant]:
    """In the order that plain `python` tries them. A folder without `__init__.py` hides nothing."""
    for folder in dict.fromkeys(Path(entry).resolve() for entry in [os.getcwd(), *sys.path]):
        package = folder / "paddle"
        if os.path.isfile(package / "__init__.py"):
            if folder.name == ALIAS_FOLDER:
                yield Claimant(package, "alias")
            elif any(os.path.isdir(package / core) for core in ("base", "fluid")):
                yield Claimant(package, "real", _version(package))
            else:
                yield Claimant(package, "other")
        elif os.path.isfile(folder / "paddle.py"):
            yield Claimant(folder / "paddle.py", "other")


def _version(package: Path) -> str:
    for file in filter(os.path.isfile, (package / "version" / "__init__.py", package / "version.py")):
        if found := re.search(r"full_version\s*=\s*['\"]([\w.+-]+)", file.read_text(errors="replace")):
            return found[1]
    return ""


def removal(claimant: Claimant) -> str:
    """How to get it out of the way."""
    if claimant.kind != "real":
        return "rename it"
    records = [record for record in records_in(claimant.path.parent) if not is_ours(record)]
    names = " ".join(record.name.partition("-")[0].replace("_", "-") for record in records)
    return f"run `pip uninstall {names}`" if names else "take it off the path"
