"""`install` and `uninstall`: `import paddle` in a whole environment, with no launcher.

A `.pth` file adds a folder that holds a small `paddle` package. Such folders come after site-packages, so a
real Paddle that is put there later wins, and nothing runs when Python starts.
"""

import argparse
import pkgutil
import shutil
import site
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from .._core.alias import PACKAGE, SWITCH
from .._core.level import VARIABLE
from .._core.names.inventory import RENAMED
from .._core.state import state
from .environment import ALIAS_FOLDER, claimants, removal
from .pip_records import remove_records, write_records

_ROOT = Path(__file__).parent.parent
_PACKAGE_SOURCE = f'''"""Written by `paddle-compat install`. `paddle-compat uninstall` removes it."""

import importlib
import importlib.util
import os
import sys

if os.environ.get("{SWITCH}") == "0" or importlib.util.find_spec("{PACKAGE}") is None:
    raise ModuleNotFoundError("No module named 'paddle'", name="paddle")
_becomes_compat = True
{{level}}
sys.modules["paddle"] = importlib.import_module("{PACKAGE}")
'''


def _site_packages() -> Path:
    """Where pip put this package: the user's own folder, or else the environment's."""
    users = Path(site.getusersitepackages())
    return (
        users
        if site.ENABLE_USER_SITE and any(users.glob(f"{PACKAGE}*"))
        else Path(sysconfig.get_path("purelib"))
    )


def _public_modules(folder: Path, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    yield parents
    for module in pkgutil.iter_modules([str(folder)]):
        if not module.name.startswith("_") and module.name != "migrate":
            path = (*parents, module.name)
            yield from _public_modules(folder / module.name, path) if module.ispkg else [path]


def _write_package(package: Path, level: str | None) -> None:
    """Python reads `__init__.py`. The stubs are for editors, which don't run it."""
    modules = {path: path for path in _public_modules(_ROOT)}
    modules |= {
        (old, *path[1:]): path for old, new in RENAMED.items() for path in modules if path[:1] == (new,)
    }
    for path, real in modules.items():
        folder = package.joinpath(*path)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "__init__.pyi").write_text(f"from {'.'.join((PACKAGE, *real))} import *\n")
    (package / "py.typed").touch()
    choice = f'os.environ["{VARIABLE}"] = os.environ.get("{VARIABLE}") or "{level}"' if level else ""
    (package / "__init__.py").write_text(_PACKAGE_SOURCE.format(level=choice))


def install(args: argparse.Namespace) -> int:
    """Make `import paddle` give paddle_compat in every program of this Python environment, and tell pip so."""
    for other in claimants():
        if other.kind == "real":
            args.parser.exit(
                1,
                f"paddle-compat install: this environment has a real Paddle, at {other.path}, and it won't be "
                f"hidden. Use `paddle-compat run`, use another environment, or {removal(other)}.\n",
            )
    folder = _site_packages() / ALIAS_FOLDER
    try:
        _remove(folder)
        _write_package(folder / "paddle", args.api)
        folder.with_suffix(".pth").write_text(f"{ALIAS_FOLDER}\n")
        write_records(folder.parent, state.level.version)
    except OSError as error:
        args.parser.exit(
            1, f"paddle-compat install: {error}. Use a virtual environment that you can write to.\n"
        )
    print(
        f"`import paddle` now gives paddle_compat, through {folder}. `paddle-compat uninstall` undoes this."
    )
    print(f"pip takes paddlepaddle {state.level.version} as installed. --api chooses another release.")
    for other in (other for other in claimants() if other.kind == "other"):
        print(f"{other.path} comes first where it is on the path: {removal(other)}.")
    return 0


def _remove(folder: Path) -> bool:
    existed = remove_records(folder.parent) or folder.exists() or folder.with_suffix(".pth").exists()
    folder.with_suffix(".pth").unlink(missing_ok=True)
    if folder.exists():
        shutil.rmtree(folder)
    return existed


def uninstall(args: argparse.Namespace) -> int:
    """Undo `install`. The paddle_compat package itself stays."""
    try:
        existed = _remove(_site_packages() / ALIAS_FOLDER)
    except OSError as error:
        args.parser.exit(1, f"paddle-compat uninstall: {error}.\n")
    print("`import paddle` needs the launcher again." if existed else "`install` hasn't been run here.")
    return 0
