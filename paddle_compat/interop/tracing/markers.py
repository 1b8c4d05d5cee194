"""Loops and branches in a flat trace.

torch's own `while_loop` and `cond` take no closures or constants outside dynamo, and no value that grows from
step to step. So a body is traced once, in line, between two markers.

| Marker | Its inputs, after a filler |
|---|---|
| `loop` | The condition, and the first values |
| `end_loop` | The `loop`, the next condition, and the next values |
| `then` | The condition |
| `else` | The `then` |
| `end_if` | The `then`, the `else`, the first branch's values, and the second's |
| `same` | One value |

`given` stands for one of a marker's values: inside a loop for `loop`, and afterwards for the rest.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

Node = TypeVar("Node")

#: A size that only the run will tell.
FREE = -1

torch.library.define("paddle_compat::mark", "(str kind, Tensor[] inputs) -> Tensor")
torch.library.define(
    "paddle_compat::given", "(Tensor marker, int index, SymInt[] sizes, ScalarType dtype) -> Tensor"
)
MARK, GIVEN = torch.ops.paddle_compat.mark.default, torch.ops.paddle_compat.given.default


@torch.library.register_fake(MARK)
def _fake_mark(kind: str, inputs: Sequence[Tensor]) -> Tensor:
    return inputs[0].new_empty(())


@torch.library.register_fake(GIVEN)
def _fake_given(marker: Tensor, index: int, sizes: Sequence[int], dtype: torch.dtype) -> Tensor:
    context = torch.library.get_ctx()
    return marker.new_empty([context.new_dynamic_size() if is_free(n) else n for n in sizes], dtype=dtype)


def is_free(size: int) -> bool:
    return isinstance(size, int) and size == FREE


def common_sizes(a: Sequence[int], b: Sequence[int]) -> list[int]:
    return [m if not is_free(n) and statically_known_true(m == n) else FREE for m, n in zip(a, b)]


def mark(kind: str, inputs: Iterable[Tensor]) -> Tensor:
    """The filler keeps the tracer from folding a marker whose inputs are all constants."""
    marker: Tensor = MARK(kind, [torch.zeros(()), *inputs])
    return marker


def given(marker: Tensor, likes: Sequence[Tensor], sizes: Sequence[Sequence[int]]) -> list[Tensor]:
    return [GIVEN(marker, i, list(shape), x.dtype) for i, (x, shape) in enumerate(zip(likes, sizes))]


def with_sizes(x: Tensor, sizes: Sequence[int]) -> Tensor:
    """`x`, whose sizes the tracer is told to be these."""
    return given(mark("same", [x]), [x], [sizes])[0]


def loop(
    condition: Tensor,
    values: Sequence[Tensor],
    body: Callable[..., Sequence[Tensor]],
    sizes: Sequence[Sequence[int]] | None = None,
) -> list[Tensor]:
    """`while condition: condition, *values = body(*values)`. `sizes` has FREE for each that changes."""
    sizes = sizes or [x.shape for x in values]
    start = mark("loop", [condition.reshape(()), *values])
    condition, *results = body(*given(start, values, sizes))
    return given(mark("end_loop", [start, condition.reshape(()), *results]), values, sizes)


def repeat(count: int, values: Sequence[Tensor], body: Callable[..., Sequence[Tensor]]) -> list[Tensor]:
    """`for step in range(count): values = body(step, *values)`, with `step` a tensor of shape `[1]`."""

    def counted(step: Tensor, *values: Tensor) -> list[Tensor]:
        return [step + 1 < count, step + 1, *body(step, *values)]

    first = torch.zeros(1, dtype=torch.int64)
    return loop(first < count, [first, *values], counted)[1:]


def branch(
    condition: Tensor, if_true: Callable[[], Sequence[Tensor]], if_false: Callable[[], Sequence[Tensor]]
) -> list[Tensor]:
    then = mark("then", [condition.reshape(())])
    first = if_true()
    otherwise = mark("else", [then])
    second = if_false()
    sizes = [common_sizes(a.shape, b.shape) for a, b in zip(first, second)]
    return given(mark("end_if", [then, otherwise, *first, *second]), first, sizes)


def inside(
    between: Sequence[Node], users: Callable[[Node], Iterable[Node]], end: Collection[Node]
) -> list[Node]:
    """Of the nodes between two markers, those that nothing outside needs.

    The rest stay outside: a tracer computes a size once, wherever that is first wanted.
    """
    found = set(end)
    for node in reversed(between):
        if found.issuperset(users(node)):
            found.add(node)
    return [node for node in between if node in found]
