"""Quanters round a value and observers only measure it. A factory makes one for each layer."""

import abc
import sys
from collections.abc import Callable
from typing import Any

from ..nn import Layer

__all__ = ["BaseObserver", "BaseQuanter", "ObserverFactory", "QuanterFactory", "quanter"]


class BaseQuanter(Layer, abc.ABC):
    @abc.abstractmethod
    def scales(self) -> Any: ...

    @abc.abstractmethod
    def zero_points(self) -> Any: ...

    @abc.abstractmethod
    def quant_axis(self) -> int:
        """The axis with a scale for each index, or -1 for one scale in all."""

    @abc.abstractmethod
    def bit_length(self) -> int: ...


class BaseObserver(BaseQuanter):
    @abc.abstractmethod
    def cal_thresholds(self) -> None: ...


class QuanterFactory(abc.ABC):
    """Holds the arguments, other than the layer, of the class that `_get_class` gives."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args, self.kwargs = args, kwargs

    @abc.abstractmethod
    def _get_class(self) -> type: ...

    def _instance(self, layer: Layer) -> BaseQuanter:
        return self._get_class()(layer, *self.args, **self.kwargs)

    def __repr__(self) -> str:
        arguments = [*map(str, self.args), *(f"{name}={value}" for name, value in self.kwargs.items())]
        return f"{type(self).__name__}({','.join(arguments)})"


ObserverFactory = QuanterFactory


def quanter(class_name: str) -> Callable[[type], type]:
    """Decorates a quanter's class, and defines a factory called `class_name` in the same module."""

    def define(target: type) -> type:
        module = vars(sys.modules[target.__module__])
        fields = {"_get_class": lambda _: target, "__module__": target.__module__}
        module[class_name] = type(class_name, (QuanterFactory,), fields)
        module.get("__all__", []).append(class_name)
        return target

    return define
