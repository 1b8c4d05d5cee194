"""The Python function that lines of generated source make."""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import _torch_private as private
from .._core.dispatch import REFUSALS
from .._core.errors import OpError
from .._core.state import state
from .operator import Operator

LOCAL = re.compile(r"\bv\d+\b")
#: A statement, and the op that it belongs to.
Line = tuple[str, Operator | None]


def _with_frees(lines: list[Line]) -> list[str]:
    """Each value is dropped after its last use."""
    seen: set[str] = set()
    texts: list[str] = []
    for text, _ in reversed(lines):
        last_uses = sorted(set(LOCAL.findall(text)) - seen)
        seen.update(last_uses)
        texts.append(f"{text}; del {', '.join(last_uses)}" if last_uses and texts else text)
    return texts[::-1]


class Compiled:
    """A generated function, and the op behind each of its lines."""

    def __init__(self, lines: list[Line], constants: dict[str, Any]) -> None:
        self.source = "def run(feeds, storage):\n" + "".join(f" {line}\n" for line in _with_frees(lines))
        self._ops = [op for _, op in lines]
        exec(compile(self.source, "<paddle_compat program>", "exec"), constants)
        self.run = constants["run"]

    def __call__(self, feeds: Sequence[Any], storage: Any) -> Any:
        try:
            if not state.cast_inputs:
                return self.run(feeds, storage)
            with private.autocast_off():
                return self.run(feeds, storage)
        except Exception as error:
            self.explain(error)

    def resume(self, paused: Any) -> Any:
        """Run a call that pauses, up to its next pause. At its end, returns the fetched values."""
        try:
            return next(paused)
        except StopIteration as end:
            return end.value
        except Exception as error:
            self.explain(error)

    def failed_op(self, error: Exception) -> Operator | None:
        frame = error.__traceback__
        while frame is not None and frame.tb_frame.f_code is not self.run.__code__:
            frame = frame.tb_next
        return self._ops[frame.tb_lineno - 2] if frame else None

    def explain(self, error: Exception) -> NoReturn:
        """Raise `error` again, with the op that failed and the user's line that built it."""
        op = self.failed_op(error)
        kind = OpError if type(error) in REFUSALS else type(error)
        is_plain = kind.__module__ == "builtins" or issubclass(kind, OpError)
        if op is None or not is_plain or isinstance(error, UnicodeError) or hasattr(error, "op"):
            raise error
        explained = kind(
            f"{op.type}({', '.join(op.input_arg_names)}): {error}\nThe op was built at\n  {op.line}"
        )
        explained.op = op  # type: ignore[attr-defined]
        raise explained from error
