"""A device's name, in the form that torch gives it."""

from contextlib import ExitStack
from typing import Any

from .place import Place, as_place, current_place, on_place


class Device(str):
    """Either "cpu" or "cuda:N". In a `with` block it is the current device. The GPU need not exist until then."""

    def __new__(cls, type: str | int | Place, index: int | None = None) -> "Device":
        if isinstance(type, Place):
            type = type.index if type.is_gpu_place() else "cpu"
        kind, _, number = (f"cuda:{type}" if isinstance(type, int) else type.lower()).partition(":")
        if kind not in ("cpu", "gpu", "cuda"):
            raise ValueError(f"A device must be 'cpu', 'gpu' or 'cuda', not {type!r}.")
        return super().__new__(cls, "cpu" if kind == "cpu" else f"{kind}:{int(number or index or 0)}")

    @property
    def type(self) -> str:
        return self.partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return None if self == "cpu" else int(self.partition(":")[2])

    def __enter__(self) -> "Device":
        stack = ExitStack()
        stack.enter_context(on_place(as_place(str(self))))
        vars(self).setdefault("_blocks", []).append(stack)
        return self

    def __exit__(self, *error: Any) -> None:
        vars(self)["_blocks"].pop().close()


def get_default_device() -> Device:
    return Device(current_place())
