"""Layer: the base of every model."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from .._core import unique_name
from .._core.checks import check_type
from .._core.dtype import get_default_dtype
from .._core.parameter import Trainable
from .._core.place import as_place, on_place
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import write_to
from .._ops import ops
from .hooks import HookRemoveHelper, with_options
from .layer_helper import LayerObjectHelper
from .layer_state import LayerState
from .module_api import TORCHS_NAMES, ModuleApi, field_of
from .parameters import ParamAttr, make_parameter
from .twin import Mirror, Twin, to_paddle, to_torch

_TABLES = {"_parameters": "_parameters", "_sub_layers": "_modules", "_buffers": "_buffers"}


def _snake_case(name: str) -> str:
    """`BatchNorm2D` is `batch_norm2d`. Parameter names, and so checkpoints, depend on this."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else str(name)


def _can_take(buffer: Tensor | None, value: object) -> bool:
    """Whether `value` is a variable that fits into a dygraph buffer."""
    if buffer is None or buffer._is_variable or not (isinstance(value, Tensor) and value._is_variable):
        return False
    return (list(buffer.shape), buffer.dtype) == (list(value.shape), value.dtype)


class OwnParameter:
    """Declares a parameter that every call reads. Python reaches `__getattr__` only by way of an exception."""

    table = "_parameters"

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: "Layer | None", _: type) -> Any:
        try:
            return self if layer is None else layer.__dict__[self.table][self.name]
        except KeyError:
            raise AttributeError(f"{type(layer).__name__!r} object has no attribute {self.name!r}") from None


class OwnLayer(OwnParameter):
    """The same for a sublayer."""

    table = "_sub_layers"


class Layer(LayerState, ModuleApi):
    _parameters: Mirror
    _sub_layers: Mirror
    _buffers: Mirror
    _twin: Twin
    #: The class has a `_build_once`, which makes weights from the first call's inputs, and that is yet to come.
    _unbuilt = False
    #: Loads the values that were given before there were weights to hold them.
    _when_built: "Callable[[Layer], object] | None" = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._unbuilt = cls._build_once is not Layer._build_once

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        self._make_twin({})
        vars(self).update(
            training=True,
            _full_name=unique_name.generate(name_scope or _snake_case(type(self).__name__)),
            _dtype=get_default_dtype() if dtype is None else dtype,
            _non_persistable_buffer_names_set=self._twin._non_persistent_buffers_set,
            _forward_pre_hooks=OrderedDict(),
            _forward_post_hooks=OrderedDict(),
            _state_dict_hooks=OrderedDict(),
        )

    def _make_twin(self, tables: dict[str, Any]) -> None:
        twin = vars(self)["_twin"] = Twin(self)
        for table, store in _TABLES.items():
            vars(self)[table] = Mirror(getattr(twin, store))
            vars(self)[table].update(tables.get(table, {}))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_twin"}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._make_twin(fields)
        self._twin._non_persistent_buffers_set = self._non_persistable_buffer_names_set
        self._twin.training = self.training

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._unbuilt:
            self._build_at_first_call(*inputs, **kwargs)
        twin = self._twin
        if twin._forward_pre_hooks or twin._forward_hooks or twin._backward_hooks:
            inputs, kwargs = to_torch((inputs, kwargs))
            return to_paddle(twin(*inputs, **kwargs))
        # torch.compile guards an OrderedDict's length, but not its truth.
        if len(self._forward_pre_hooks) or len(self._forward_post_hooks) or state.convert:
            return self._forward_with_hooks(*inputs, **kwargs)
        return self.forward(*inputs, **kwargs)

    def _build_once(self, *inputs: Any, **kwargs: Any) -> None:
        """A subclass may make its weights here, from the inputs of its first call."""

    def _build_at_first_call(self, *inputs: Any, **kwargs: Any) -> None:
        self._build_once(*inputs, **kwargs)
        self._unbuilt = False
        if load := vars(self).pop("_when_built", None):
            load(self)

    def _forward_with_hooks(self, *inputs: Any, **kwargs: Any) -> Any:
        convert = state.convert or (lambda function: function)
        for hook, with_kwargs, _ in with_options(self._forward_pre_hooks):
            if with_kwargs:
                inputs, kwargs = convert(hook)(self, inputs, kwargs) or (inputs, kwargs)
            elif (changed := convert(hook)(self, inputs)) is not None:
                inputs = changed if isinstance(changed, tuple) else (changed,)
        try:
            outputs = convert(self.forward)(*inputs, **kwargs)
        except Exception:
            for hook, with_kwargs, always_call in with_options(self._forward_post_hooks):
                if always_call:
                    hook(self, inputs, *[kwargs] * with_kwargs, None)
            raise
        for hook, with_kwargs, _ in with_options(self._forward_post_hooks):
            if (changed := convert(hook)(self, inputs, *[kwargs] * with_kwargs, outputs)) is not None:
                outputs = changed
        return outputs

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define forward.")

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """`hook(layer, inputs)` runs before `forward`, and may return new inputs."""
        return HookRemoveHelper(self._forward_pre_hooks, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookRemoveHelper:
        """`hook(layer, inputs, outputs)` runs after `forward`, and may return new outputs."""
        return HookRemoveHelper(self._forward_post_hooks, hook, prepend, with_kwargs, always_call)

    def __getattr__(self, name: str) -> Any:
        fields = self.__dict__
        for table in _TABLES:
            if name in (members := fields.get(table, ())):
                return members[name]
        if name == "_helper":
            return LayerObjectHelper(self.full_name())
        if name in TORCHS_NAMES and (field := field_of(self, name)) != name:
            return getattr(self, field)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        fields, name = vars(self), field_of(self, name) if name in TORCHS_NAMES else name
        is_member = isinstance(value, Trainable | Layer)
        if isinstance(getattr(type(self), name, None), property) or not (is_member or "_twin" in fields):
            object.__setattr__(self, name, value)
        elif "_twin" not in fields:
            raise ValueError(f"{type(self).__name__} must call super().__init__() before it sets {name!r}.")
        elif name in _TABLES:
            members = dict(value)
            fields[name].clear()
            fields[name].update(members)
        elif is_member:
            self._put(self._sub_layers if isinstance(value, Layer) else self._parameters, name, value)
        elif name in self._parameters or name in self._sub_layers:
            if value is not None:
                kind = "Parameter" if name in self._parameters else "Layer"
                raise TypeError(f"{name!r} must be a {kind} or None, not {type(value).__name__}.")
            (self._parameters if name in self._parameters else self._sub_layers)[name] = None
        elif (
            state.tracing
            and name not in self._non_persistable_buffer_names_set
            and _can_take(self._buffers.get(name), value)
        ):
            # The program keeps it from call to call, also once it is saved.
            write_to(self._buffers[name], ops.assign(value))
        elif name in self._buffers or (isinstance(value, Tensor) and not value._is_variable):
            check_type(value, f"The buffer {name!r}", (Tensor, type(None)))
            if name not in self._buffers:
                self._non_persistable_buffer_names_set.add(name)
            self._put(self._buffers, name, value)
        else:
            object.__setattr__(self, name, value)

    def _put(self, table: Mirror, name: str, value: Any) -> None:
        for other in (vars(self), self._parameters, self._sub_layers, self._buffers):
            if other is not table:
                other.pop(name, None)
        table[name] = value

    def __delattr__(self, name: str) -> None:
        table = next((t for t in (self._parameters, self._sub_layers, self._buffers) if name in t), None)
        if table is None:
            object.__delattr__(self, name)
        else:
            del table[name]
            self._non_persistable_buffer_names_set.discard(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._parameters, *self._sub_layers, *self._buffers]

    def full_name(self) -> str:
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[int],
        attr: Any = None,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
        device: Any = None,
    ) -> Any:
        """A parameter named after this layer, or None if `attr` is False."""
        if isinstance(attr, list | tuple) and isinstance(
            shape, ParamAttr | str | bool | None
        ):  # The order until 1.6.
            shape, attr = attr, shape
        with nullcontext() if device is None else on_place(as_place(device)):
            return make_parameter(self._full_name, attr, shape, dtype, is_bias, default_initializer, False)

    def _check_new_member(self, name: str, table: str) -> None:
        if "_twin" not in vars(self):
            raise ValueError(f"{type(self).__name__} must call super().__init__() first.")
        check_type(name, "name", str)
        if not name or "." in name:
            raise KeyError(f"A name can't be empty or hold a dot, but is {name!r}.")
        if hasattr(self, name) and name not in vars(self)[table]:
            raise KeyError(f"The attribute {name!r} already exists.")

    def add_parameter(self, name: str, parameter: Any) -> Any:
        self._check_new_member(name, "_parameters")
        check_type(parameter, "parameter", (Trainable, type(None)))
        self._parameters[name] = parameter
        return parameter

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Keep a tensor that isn't trained. A persistable one is part of the state dict."""
        self._check_new_member(name, "_buffers")
        check_type(tensor, "tensor", (Tensor, type(None)))
        self._buffers[name] = tensor
        transient = self._non_persistable_buffer_names_set
        (transient.discard if persistable else transient.add)(name)

    def add_sublayer(self, name: str, sublayer: "Layer | None") -> Any:
        check_type(sublayer, "sublayer", (Layer, type(None)))
        self._sub_layers[name] = sublayer
        return sublayer

    def named_children(self) -> Iterator[tuple[str, "Layer"]]:
        seen = set()
        for name, layer in self._sub_layers.items():
            if layer is not None and id(layer) not in seen:
                seen.add(id(layer))
                yield name, layer

    def children(self) -> Iterator["Layer"]:
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set["Layer"] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, "Layer"]]:
        seen = set() if layers_set is None else layers_set
        if include_self and self not in seen:
            if remove_duplicate:
                seen.add(self)
            yield prefix, self
        for name, layer in list(self._sub_layers.items()):
            if layer is not None:
                yield from layer.named_sublayers(_joined(prefix, name), True, seen, remove_duplicate)

    def sublayers(self, include_self: bool = False, *, include_sublayers: bool = True) -> list["Layer"]:
        """Until 2.0 the argument was `include_sublayers`, and False gave none at all."""
        if not include_sublayers:
            return []
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _named_members(self, table: str, prefix: str, deep: bool, once: bool) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, layer in self.named_sublayers(prefix, True, None, once) if deep else [(prefix, self)]:
            for name, member in list(getattr(layer, table).items()):
                if member is not None and not (once and id(member) in seen):
                    seen.add(id(member))
                    yield _joined(path, name), member

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        return self._named_members("_parameters", prefix, include_sublayers, remove_duplicate)

    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        return [parameter for _, parameter in self.named_parameters("", include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        return self._named_members("_buffers", prefix, include_sublayers, remove_duplicate)

    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        return [buffer for _, buffer in self.named_buffers("", include_sublayers)]

    def apply(self, fn: Callable[["Layer"], Any]) -> "Layer":
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Any:
        if not state.static:
            state.training = mode
        for layer in self.sublayers(include_self=True):
            layer.training = layer._twin.training = mode
        return self

    def eval(self) -> Any:
        if not state.static:
            state.training = False
        for layer in self.sublayers(include_self=True):
            layer.training = layer._twin.training = False
        return self

    def extra_repr(self) -> str:
        return ""

    @staticmethod
    def _named(name: str | None) -> str:
        """The end of an `extra_repr`."""
        return f", name={name}" if name else ""

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        children = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        if len(lines) <= 1 and not children:
            return f"{type(self).__name__}({''.join(lines)})"
        body = "\n".join(lines + children).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"
