"""Gradients of integer tensors, which torch lacks, for arithmetic, casts and rearrangements.

A tensor whose `stop_gradient` the user has cleared carries a float64 twin, and those functions run on both.
Autograd differentiates the twins. No other tensor pays for this.
"""

import weakref
from collections.abc import Callable
from typing import Any

import torch

DTYPES = (torch.int32, torch.int64)
_DIFFERENTIATED = frozenset(
    """add sub mul neg sum __add__ __radd__ __sub__ __rsub__ __mul__ __rmul__ __neg__ cat stack clone contiguous
    expand flatten permute reshape squeeze transpose unsqueeze view view_as __getitem__
    index_add_ index_copy_""".split()
)
_CASTS = frozenset("to float double long int".split())
#: Their results don't vary with the values, or are meant to have no gradient.
_CONSTANT = frozenset("detach nonzero ones_like zeros_like new_zeros new_empty __get__".split())


class _Source:
    """Stands for one of the user's tensors."""

    #: It has been through a function that we don't differentiate. Half a gradient would mislead, so it gets none.
    is_lost = False


class Twinned(torch.Tensor):
    twin: torch.Tensor
    sources: frozenset[_Source]
    grad: Any = None

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.detach().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> torch.Tensor:
        return wanting_gradient(self.detach().clone(), True)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        # The base class's hook runs a function with ours switched off.
        return torch.Tensor.__torch_function__(_call, (), (func, args, kwargs or {}))


def _call(func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = getattr(func, "__name__", "")
    result = func(*args, **kwargs)
    given = [x for arg in (*args, *kwargs.values()) for x in _items(arg) if isinstance(x, Twinned)]
    changed = [args[0]] if name == "__setitem__" else _items(result)
    if name in _CONSTANT or not torch.is_grad_enabled() or not any(map(_is_numeric, changed)):
        return result
    if name in _CASTS and result is args[0]:
        return result
    sources = frozenset().union(*(x.sources for x in given))
    if (twin := _on_twins(name, func, args, kwargs, result)) is not None:
        return twin if result.is_floating_point() else _twinned(result, twin, sources)
    for source in sources:
        source.is_lost = True
    return result


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_numeric(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype is not torch.bool


def _as_float(value: Any) -> Any:
    """The values are the tensor's own, which may have been written since the twin was made."""
    if isinstance(value, list | tuple):
        return type(value)(map(_as_float, value))
    return value.twin - value.twin.detach() + value.double() if isinstance(value, Twinned) else value


def _on_twins(
    name: str, func: Callable[..., Any], args: Any, kwargs: Any, result: Any
) -> torch.Tensor | None:
    first, *others = args or [None]
    if name in _CASTS and isinstance(first, Twinned):
        twin = _as_float(first).to(result.device)
        return twin.to(result.dtype) if result.is_floating_point() else twin
    if name not in _DIFFERENTIATED or result.dtype not in DTYPES or "out" in kwargs:
        return None
    if name in ("index_add_", "index_copy_"):
        is_plain = not isinstance(first, Twinned) and isinstance(others[-1], Twinned)
        return func(first.double(), *others[:-1], _as_float(others[-1])) if is_plain else None
    if name == "__getitem__":
        return _as_float(first)[others[0]] if isinstance(first, Twinned) else None
    twin = func(*_as_float(args), **{key: _as_float(x) for key, x in kwargs.items() if key != "dtype"})
    return twin if twin.requires_grad else None


def _twinned(value: torch.Tensor, twin: torch.Tensor, sources: frozenset[_Source]) -> Twinned:
    out = value.as_subclass(Twinned)
    out.twin, out.sources = twin, sources
    held, dtype = weakref.ref(out), value.dtype

    def keep(grad: torch.Tensor | None) -> None:
        if (owner := held()) is not None and grad is not None and not any(s.is_lost for s in sources):
            owner.grad = grad.to(dtype) if owner.grad is None else owner.grad + grad.to(dtype)

    twin.register_hook(keep)
    return out


def wanting_gradient(value: torch.Tensor, wanted: bool) -> torch.Tensor:
    """The same memory, with a twin or without."""
    if wanted and type(value) is torch.Tensor and value.dtype in DTYPES and value.layout is torch.strided:
        return _twinned(value, value.double().requires_grad_(), frozenset([_Source()]))
    return value.detach() if isinstance(value, Twinned) and not wanted else value
