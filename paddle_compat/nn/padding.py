"""Padding layers."""

from typing import Any, ClassVar

from .._core.tensor import Tensor
from . import functional as F
from .base_layer import Layer
from .functional.window_args import LAYOUTS

__all__ = [
    "CircularPad1D",
    "CircularPad1d",
    "CircularPad2D",
    "CircularPad2d",
    "CircularPad3D",
    "CircularPad3d",
    "ConstantPad1D",
    "ConstantPad1d",
    "ConstantPad2D",
    "ConstantPad2d",
    "ConstantPad3D",
    "ConstantPad3d",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "ReflectionPad1D",
    "ReflectionPad1d",
    "ReflectionPad2D",
    "ReflectionPad2d",
    "ReflectionPad3D",
    "ReflectionPad3d",
    "ReplicationPad1D",
    "ReplicationPad1d",
    "ReplicationPad2D",
    "ReplicationPad2d",
    "ReplicationPad3D",
    "ReplicationPad3d",
    "ZeroPad1D",
    "ZeroPad2D",
    "ZeroPad3D",
]


class _Pad(Layer):
    """`class Pad2D(_Pad, rank=2)` pads two spatial axes."""

    _rank: ClassVar[int]

    def __init_subclass__(cls, rank: int | None = None) -> None:
        cls._rank = rank or getattr(cls, "_rank", 0)

    def __init__(
        self,
        padding: Any,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._pad = padding if isinstance(padding, list | tuple | Tensor) else [padding] * (2 * self._rank)
        self._mode, self._value, self._name = mode, value, name
        self._data_format = data_format or LAYOUTS[self._rank][0]

    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x, self._pad, self._mode, self._value, self._data_format)

    def extra_repr(self) -> str:
        return f"padding={self._pad}, mode={self._mode}, value={self._value}, data_format={self._data_format}"


class _ConstantPad(_Pad):
    def __init__(
        self, padding: Any, value: float, data_format: str | None = None, name: str | None = None
    ) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class _OneModePad(_Pad):
    _mode = "constant"

    def __init__(self, padding: Any, data_format: str | None = None, name: str | None = None) -> None:
        super().__init__(padding, self._mode, 0.0, data_format, name)


class Pad1D(_Pad, rank=1):
    pass


class Pad2D(_Pad, rank=2):
    pass


class Pad3D(_Pad, rank=3):
    pass


class ConstantPad1D(_ConstantPad, rank=1):
    pass


class ConstantPad2D(_ConstantPad, rank=2):
    pass


class ConstantPad3D(_ConstantPad, rank=3):
    pass


class ZeroPad1D(_OneModePad, rank=1):
    pass


class ZeroPad2D(_OneModePad, rank=2):
    pass


class ZeroPad3D(_OneModePad, rank=3):
    pass


class ReflectionPad1D(_OneModePad, rank=1):
    _mode = "reflect"


class ReflectionPad2D(_OneModePad, rank=2):
    _mode = "reflect"


class ReflectionPad3D(_OneModePad, rank=3):
    _mode = "reflect"


class ReplicationPad1D(_OneModePad, rank=1):
    _mode = "replicate"


class ReplicationPad2D(_OneModePad, rank=2):
    _mode = "replicate"


class ReplicationPad3D(_OneModePad, rank=3):
    _mode = "replicate"


class CircularPad1D(_OneModePad, rank=1):
    _mode = "circular"


class CircularPad2D(_OneModePad, rank=2):
    _mode = "circular"


class CircularPad3D(_OneModePad, rank=3):
    _mode = "circular"


ConstantPad1d, ConstantPad2d, ConstantPad3d = ConstantPad1D, ConstantPad2D, ConstantPad3D
ReflectionPad1d, ReflectionPad2d, ReflectionPad3d = ReflectionPad1D, ReflectionPad2D, ReflectionPad3D
ReplicationPad1d, ReplicationPad2d, ReplicationPad3d = ReplicationPad1D, ReplicationPad2D, ReplicationPad3D
CircularPad1d, CircularPad2d, CircularPad3d = CircularPad1D, CircularPad2D, CircularPad3D
