"""Layers that hold other layers or parameters."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._core.checks import check_type
from .base_layer import Layer

__all__ = [
    "LayerDict",
    "LayerList",
    "ModuleDict",
    "ModuleList",
    "ParameterDict",
    "ParameterList",
    "Sequential",
]


def _position(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"The index {index} is out of range for {length} items.")
    return index % length


class _Layers(Layer):
    """Sublayers in order."""

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def _key(self, index: Any) -> str:
        return index if isinstance(index, str) else list(self._sub_layers)[_position(int(index), len(self))]

    def __setitem__(self, index: Any, layer: Layer) -> None:
        self.add_sublayer(self._key(index), layer)

    def _renumber(self, layers: Iterable[Any]) -> None:
        self._sub_layers = {str(i): layer for i, layer in enumerate(layers)}  # type: ignore[assignment]

    def append(self, sublayer: Layer) -> Any:
        self.add_sublayer(str(len(self)), sublayer)
        return self

    def extend(self, sublayers: Iterable[Layer]) -> Any:
        for layer in list(sublayers):
            self.append(layer)
        return self

    def insert(self, index: int, sublayer: Layer) -> None:
        check_type(sublayer, "sublayer", Layer)
        assert -len(self) <= index <= len(self), f"The index {index} is out of range for {len(self)} layers."
        layers = list(self)
        layers.insert(index, sublayer)
        self._renumber(layers)


class Sequential(_Layers):
    """Applies layers in turn. Each argument is a layer, or a `(name, layer)` pair."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            layers = tuple(layers[0].items())
        named = layers and isinstance(layers[0], list | tuple)
        for name, layer in layers if named else enumerate(layers):
            self.add_sublayer(str(name), layer)

    def __getitem__(self, name: Any) -> Any:
        return type(self)(*list(self)[name]) if isinstance(name, slice) else self._sub_layers[self._key(name)]

    def __setitem__(self, name: Any, layer: Layer) -> None:
        check_type(layer, "layer", Layer)
        is_new = isinstance(name, int) and name >= len(self)
        self.add_sublayer(str(name) if is_new else self._key(name), layer)

    def __delitem__(self, name: Any) -> None:
        del self._sub_layers[str(name) if str(name) in self._sub_layers else self._key(name)]

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input


class LayerList(_Layers):
    def __init__(self, sublayers: Iterable[Layer | None] | None = None) -> None:
        super().__init__()
        for i, layer in enumerate(() if sublayers is None else sublayers):
            self.add_sublayer(str(i), layer)

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, slice):
            return type(self)(list(self)[idx])
        return (
            self._sub_layers.get(str(idx))
            if str(idx) in self._sub_layers
            else self._sub_layers[self._key(idx)]
        )

    def __delitem__(self, idx: Any) -> None:
        layers = list(self)
        del layers[idx]
        self._renumber(layers)

    def pop(self, key: Any) -> Any:
        found = self[key]
        del self[key]
        return found

    def __iadd__(self, sublayers: Iterable[Layer]) -> Any:
        return self.extend(sublayers)


class ParameterList(Layer):
    def __init__(self, parameters: Iterable[Any] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(parameter)

    def __getitem__(self, idx: int) -> Any:
        return self._parameters[str(_position(int(idx), len(self)))]

    def __setitem__(self, idx: int, param: Any) -> None:
        self.add_parameter(str(idx if idx >= 0 else _position(idx, len(self))), param)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parameters.values())

    def append(self, parameter: Any) -> "ParameterList":
        self.add_parameter(str(len(self)), parameter)
        return self


class _Table(Layer):
    """A dict's interface over one of a Layer's tables."""

    _table: str

    def __getitem__(self, key: str) -> Any:
        return vars(self)[self._table][key]

    def __delitem__(self, key: str) -> None:
        del vars(self)[self._table][key]

    def __len__(self) -> int:
        return len(vars(self)[self._table])

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self)[self._table])

    def __contains__(self, key: str) -> bool:
        return key in vars(self)[self._table]

    def clear(self) -> None:
        vars(self)[self._table].clear()

    def pop(self, key: str) -> Any:
        return vars(self)[self._table].pop(key)

    def keys(self) -> Any:
        return vars(self)[self._table].keys()

    def values(self) -> Any:
        return vars(self)[self._table].values()

    def items(self) -> Any:
        return vars(self)[self._table].items()

    def update(self, sublayers: Any) -> None:
        """Add the items of a mapping, or `(key, value)` pairs."""
        assert isinstance(sublayers, Iterable), f"Expected a mapping or pairs, not {sublayers!r}."
        for key, value in sublayers.items() if hasattr(sublayers, "items") else sublayers:
            self[key] = value


class LayerDict(_Table):
    _table = "_sub_layers"

    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self.update(sublayers or ())

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self.add_sublayer(key, sublayer)


class ParameterDict(_Table):
    _table = "_parameters"

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update(parameters or ())

    def __setitem__(self, key: str, param: Any) -> None:
        self.add_parameter(key, param)


ModuleDict, ModuleList = LayerDict, LayerList
