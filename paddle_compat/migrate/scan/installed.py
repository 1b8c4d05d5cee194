"""The installed packages that have to do with Paddle, as their own metadata says."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..._core.namespace import PACKAGE

_BUILT_ON = re.compile(r"(?im)^(?:(?:Name|Summary): .*paddle|Requires-Dist: paddlepaddle[^;\n]*$)")
_NEEDS = re.compile(r"(?im)^Requires-Dist: (paddlepaddle[^;\n]*)$")
#: In bytes of a package's metadata.
_LIMIT = 100_000


class Package(NamedTuple):
    metadata: Path
    #: It is made for Paddle, as opposed to one that can also work with it.
    is_built_on_paddle: bool
    #: The releases that it asks for, as in a requirements file.
    requirements: str


def _top_names(folder: Path) -> set[str]:
    with suppress(OSError):
        return set((folder / "top_level.txt").read_text(errors="replace").split())
    with suppress(OSError):
        return set(re.findall(r"(?m)^(\w+)(?:/|\.py,)", (folder / "RECORD").read_text(errors="replace")))
    return set()


@cache
def packages_in(site: str) -> dict[str, Package] | None:
    """By the name to import. None, if nothing is installed in that folder, so that its code is the user's own."""
    try:
        records = [name for name in os.listdir(site) if name.endswith(".dist-info")]
    except OSError:
        return None
    found: dict[str, Package] = {}
    for record in records:
        metadata = Path(site, record, "METADATA")
        with suppress(OSError), metadata.open("rb") as file:
            if b"paddle" in (data := file.read(_LIMIT)).lower() and not record.startswith(PACKAGE):
                text = data.decode(errors="replace").replace("\r", "")
                needs = "\n".join(_NEEDS.findall(text)).replace("(", "").replace(")", "")
                package = Package(metadata, bool(_BUILT_ON.search(text)), needs)
                found |= dict.fromkeys(_top_names(metadata.parent), package)
    return found if records else None
