"""The torch.nn.Module that each Layer owns, and the tables that keep the two in step."""

from collections import OrderedDict
from typing import Any

import torch

from .._core.parameter import Handle, as_handle
from .._core.tensor import Tensor, borrow, lend
from .._torch_private import pytree


def to_paddle(tree: Any) -> Any:
    return pytree.tree_map_only(torch.Tensor, borrow, tree, is_leaf=_is_tensor)


def to_torch(tree: Any) -> Any:
    return pytree.tree_map_only(Tensor, lend, tree, is_leaf=_is_tensor)


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor)


class _Children(dict[str, Any]):
    """A twin's submodules. One that torch code sets or deletes is set or deleted in the Layer too."""

    def __init__(self, layer: Any, children: Any = ()) -> None:
        super().__init__(children)
        self.layer = layer

    def __setitem__(self, name: str, module: Any) -> None:
        from .torch_layer import layer_for

        layer = self.layer
        if module is not self.get(name, self):
            layer._put(layer._sub_layers, name, None if module is None else layer_for(module, {}))
        super().__setitem__(name, module)

    def __delitem__(self, name: str) -> None:
        del self.layer._sub_layers[name]
        self.pop(name, None)

    def __reduce__(self) -> Any:
        return _Children, (self.layer, dict(self))


class Twin(torch.nn.Module):
    """What DDP, FSDP2, `torch.compile` and torch's optimizers take. It speaks torch tensors."""

    layer: Any

    def __init__(self, layer: Any) -> None:
        super().__init__()
        vars(self).update(layer=layer, _modules=_Children(layer))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copied Layer has built a twin of its own. This copy shares that one's slots."""
        super().__setstate__(state)
        if (own := vars(self.layer).get("_twin")) is not None:
            vars(self).update(_parameters=own._parameters, _buffers=own._buffers)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = to_paddle((args, kwargs))
        return to_torch(self.layer._forward_with_hooks(*args, **kwargs))

    def train(self, mode: bool = True) -> "Twin":
        object.__setattr__(self.layer, "training", mode)
        return super().train(mode)

    def _get_name(self) -> str:
        return type(self.layer).__name__


class Mirror(OrderedDict[str, Any]):
    """A Layer's table of parameters, buffers or sublayers. Every change reaches the twin's table.

    Programs edit `layer._parameters` and `layer._sub_layers` directly, so `__setattr__` alone won't do.
    """

    def __init__(self, store: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.store = {} if store is None else store

    def __setitem__(self, name: str, value: Any) -> None:
        self._release(name)
        super().__setitem__(name, value)
        if isinstance(value, Tensor) and not value._is_variable:
            as_handle(value)._bind(self.store, str(name))
        else:
            self.store.update(
                {str(name): None if isinstance(value, Tensor) else getattr(value, "_twin", None)}
            )

    def __delitem__(self, name: str) -> None:
        self._release(name)
        super().__delitem__(name)
        self.store.pop(str(name), None)

    def _release(self, name: str) -> None:
        if isinstance(old := self.get(name), Handle):
            old._unbind(self.store, str(name))

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        value = self[name]
        del self[name]
        return value

    def popitem(self, last: bool = True) -> tuple[str, Any]:
        name = list(self)[-1 if last else 0]
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]

    def __reduce__(self) -> Any:
        """A copy is a plain table. A copied Layer builds a new twin from it."""
        return OrderedDict, (list(self.items()),)

    def copy(self) -> Any:
        return OrderedDict(self)
