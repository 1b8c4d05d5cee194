"""With no level chosen, `run` and `test` pick the one that the program was written for."""

import os
import sys
from pathlib import Path

from .._core.level import DEFAULT
from .scan.reach import BUDGET, Reach
from .scan.releases import Evidence
from .terminal import printable

#: How far above a script its project's root is looked for.
_LEVELS_UP = 4


def _requirements(script: Path) -> list[Path]:
    """The nearest file of them: beside the script, or above it in the same repository."""
    folders = list(script.absolute().parents)[:_LEVELS_UP]
    roots = [number for number, folder in enumerate(folders) if os.path.exists(folder / ".git")]
    files = (folder / "requirements.txt" for folder in folders[: roots[0] + 1 if roots else 1])
    return [file for file in files if os.path.isfile(file)][:1]


def own_level(scripts: list[str], module: str = "") -> str | None:
    """The level for a program that starts with these, or None if it may as well have every release's names."""
    evidence = Evidence()
    evidence.add_sources(Reach(scripts, BUDGET, module))
    for file in _requirements(Path(scripts[0])) if scripts else ():
        evidence.add_requirements(file)
    guess = evidence.guess()
    if guess.reason is None:
        return None
    if guess.level != DEFAULT:
        at = guess.reason.at._replace(file=guess.reason.at.file.removeprefix(os.getcwd() + os.sep))
        line = f"running as Paddle {guess.level}, since {at} {guess.reason.text}. --api chooses another."
        print(printable(f"paddle-compat: {line}"), file=sys.stderr, flush=True)
    return guess.level
