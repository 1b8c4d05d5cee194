"""Prepares the process in which `paddle-compat test` runs one file."""

import ast
import os
import sys
from pathlib import Path

from .._graph.modes import enable_static
from ..testing import install
from .suite import FILE, STATIC

# In a checkout of Paddle: the files that its runner starts in static mode, and its folders of shared helpers.
_STATIC_LIST = "tools/static_mode_white_list.py"
_HELPER_FOLDERS = ("python/paddle/fluid/tests/unittests", "test/legacy_test")


def pytest_configure() -> None:
    file = Path(os.environ[FILE])
    install()
    folders, static = [file.parent], bool(os.environ.get(STATIC))
    if checkout := next((folder for folder in file.parents if (folder / _STATIC_LIST).exists()), None):
        folders += [checkout / folder for folder in _HELPER_FOLDERS]
        listed = ast.walk(ast.parse((checkout / _STATIC_LIST).read_bytes()))
        static |= any(isinstance(node, ast.Constant) and node.value == file.stem for node in listed)
    sys.path[:0] = map(str, folders)
    if static:
        enable_static()
