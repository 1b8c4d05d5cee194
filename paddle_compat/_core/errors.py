"""The errors that we raise, and the user's line that they point to."""

import difflib
import linecache
import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep


class OpError(ValueError, RuntimeError):
    """An op refused its inputs. Paddle raises either base class for this, depending on the op."""


class ArgumentTypeError(TypeError, ValueError):
    """An argument has the wrong type. Paddle raises TypeError in static mode and ValueError in dygraph."""


class RequirementError(AssertionError, ValueError):
    """Arguments break a function's rule. Paddle checks some rules with `assert`, and others with ValueError."""


class AxisError(ValueError, IndexError):
    """An axis is out of range. Paddle raises either base class for this, depending on the op."""


class UserLine(NamedTuple):
    """A line of the user's program."""

    path: str
    number: int

    def __str__(self) -> str:
        text = linecache.getline(self.path, self.number).strip()
        return f'File "{self.path}", line {self.number}' + (f": {text}" if text else "")


def user_line() -> UserLine:
    """The innermost line on the stack that is not ours."""
    frame = sys._getframe(1)
    while frame.f_back is not None and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return UserLine(frame.f_code.co_filename, frame.f_lineno)


def is_ours(path: str) -> bool:
    return path.startswith((_PACKAGE, "<paddle_compat")) or path.endswith("contextlib.py")


def at_user_line(message: str) -> str:
    return f"{message}\n  {user_line()}"


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known names closest to `name`, or nothing."""
    matches = difflib.get_close_matches(name, sorted(known), n=3)
    matches.sort(key=lambda match: not match.startswith(name))
    return f" Nearest: {', '.join(matches)}." if matches else ""
