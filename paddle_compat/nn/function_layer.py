"""The base of layers that only remember a function's options."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, ClassVar

from ..tensor._signatures import unadapted
from .base_layer import Layer


class FunctionLayer(Layer):
    """`class ELU(FunctionLayer, calls=F.elu)` takes the options of `F.elu`, and applies it in `forward`.

    `options` names the constructor's parameters, where they aren't the function's optional ones in order.
    `inputs` is a short way to say that they are all but the function's first few.
    A function's `training` argument follows the layer's mode.
    """

    #: Paddle keeps an activation's options as `_alpha`, and a loss's as `reduction`.
    _prefix: ClassVar[str] = "_"
    #: Options that Paddle keeps under another name.
    _renamed: ClassVar[dict[str, str]] = {}
    _function: ClassVar[Callable[..., Any]]
    _options: ClassVar[inspect.Signature]
    #: The attribute that holds each of the function's options.
    _fields: ClassVar[dict[str, str]]

    def __init_subclass__(
        cls, calls: Callable[..., Any] | None = None, options: str | None = None, inputs: int | None = None
    ) -> None:
        if calls is None:
            return
        calls = unadapted(calls)
        known = inspect.signature(calls).parameters
        optional = [name for name, p in known.items() if p.default is not p.empty and name != "training"]
        names = options.split() if options is not None else list(known)[inputs:] if inputs else optional
        cls._function = staticmethod(calls)
        cls._options = inspect.Signature([known[name] for name in names])
        cls._fields = {name: cls._renamed.get(name, cls._prefix + name) for name in names}
        if "training" in known:
            cls._fields["training"] = "training"
        cls.__doc__ = cls.__doc__ or f"`functional.{calls.__name__}` as a layer."
        tensors = [p for name, p in known.items() if p.default is p.empty and name not in names]
        for method, parameters in (
            ("__init__", list(cls._options.parameters.values())),
            ("forward", tensors),
        ):
            if method not in vars(cls):
                setattr(cls, method, _with_signature(getattr(cls, method), parameters))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        given = self._options.bind(*args, **kwargs)
        given.apply_defaults()
        for name, value in given.arguments.items():
            setattr(self, self._fields[name], value)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        options = {name: getattr(self, field) for name, field in self._fields.items()}
        return type(self)._function(*inputs, **named, **options)

    def extra_repr(self) -> str:
        values = {name: getattr(self, self._fields[name]) for name in self._options.parameters}
        quiet = ("name", "inplace", "value", "size", "scale_factor", "recompute_scale_factor", "antialias")
        return ", ".join(f"{k}={v}" for k, v in values.items() if v or k not in quiet)


def _with_signature(method: Callable[..., Any], parameters: list[inspect.Parameter]) -> Callable[..., Any]:
    """A copy of a method that `help` and `to_static` see the real parameters of."""
    copy = FunctionType(method.__code__, method.__globals__, method.__name__, None, method.__closure__)
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    copy.__signature__ = inspect.Signature([this, *parameters])  # type: ignore[attr-defined]
    return copy
