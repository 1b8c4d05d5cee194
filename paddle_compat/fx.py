"""The targets of the nodes that `to_fx` gives: `fx.relu` is the op `relu`, as a function of torch tensors."""

from ._fx.nodes import Call, call_of
from ._ops import load_all


def __getattr__(name: str) -> Call:
    if name not in load_all():
        raise AttributeError(f"There is no op {name!r}.")
    return call_of(name)
