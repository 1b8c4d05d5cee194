"""What lets the op table's entries run on sizes that are symbols."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, TypeVar

import sympy
import torch
import torch.nn.functional as F
from sympy.logic.boolalg import Boolean
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.overrides import TorchFunctionMode

from ... import _ops
from ... import _torch_private as private
from .forms import for_onnx, owners_of, size_from

T = TypeVar("T")

_MOST_CHECKS = 8


def _length(x: Sized) -> int:
    return x.shape[0] if isinstance(x, Tensor) and x.ndim else len(x)


@contextmanager
def symbolic_len() -> Iterator[None]:
    """Python makes a plain number of whatever `len` gives, so the entries get a `len` of their own meanwhile."""
    _ops.load_all()
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(f"{_ops.__name__}.")]
    for module in modules:
        vars(module)["len"] = _length
    try:
        yield
    finally:
        for module in modules:
            vars(module).pop("len", None)


def _usual_truth(equal: list[bool], question: sympy.Basic) -> bool | None:
    """The answer for sizes above 1, as torch assumes of an input's.

    Whether two are equal is `equal[0]`, and `equal` grows by an item each time that it is asked.
    """
    symbols = sorted(question.free_symbols, key=str)
    if not isinstance(question, Boolean) or isinstance(question, sympy.Symbol):
        return None
    is_about_emptiness = not {-1, 0, 1}.isdisjoint(question.args)
    if isinstance(question, sympy.Eq | sympy.Ne) and not is_about_emptiness:
        equal.append(equal[0])
        return equal[0] == isinstance(question, sympy.Eq)
    small = 1009 if is_about_emptiness else 2
    trials = [(small, small), (small, 70001), (70001, small), (70001, 70001)]
    answers = {question.subs({x: trial[i % 2] for i, x in enumerate(symbols)}) for trial in trials}
    return bool(answers.pop()) if len(answers) == 1 else None


class _Answers(TorchFunctionMode):
    """Gives these answers, in turn, where code asks whether a tensor is true."""

    def __init__(self, answers: Sequence[bool]) -> None:
        super().__init__()
        self.answers = list(answers)

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[Tensor] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        if func is Tensor.__bool__ and self.answers and not isinstance(args[0].bool().item(), bool):
            return self.answers.pop(0)
        return func(*args, **(kwargs or {}))


def _is_refused(function: Callable[[], object], answers: Sequence[bool]) -> bool:
    try:
        with private.off_the_record(), _Answers(answers):
            function()
    except Exception as error:
        return isinstance(error, ValueError | LookupError | ArithmeticError)
    return False


def with_usual_sizes(function: Callable[[], T]) -> T:
    """Call it, and answer its questions about sizes that only the run will tell, such as a count of boxes.

    Two sizes that it compares differ, which leads to the general path, unless it refuses that.
    """
    equal = [False]
    try:
        with private.assuming(partial(_usual_truth, equal)):
            return function()
    except Exception:
        if len(equal) == 1:
            raise
    with private.assuming(partial(_usual_truth, [True])):
        return function()


def with_valid_inputs(function: Callable[[], T], answers: Sequence[bool] = ()) -> T:
    """Call it. Where it checks an input's values, which a trace can't see, they are taken to pass."""
    try:
        with _Answers(answers) if answers else nullcontext():
            return function()
    except GuardOnDataDependentSymNode:
        valid = [x for x in (False, True) if not _is_refused(function, [*answers, x])]
        if len(valid) != 1 or len(answers) == _MOST_CHECKS:
            raise
    return with_valid_inputs(function, [*answers, *valid])


def _new_tensor(x: Tensor, data: object, dtype: torch.dtype | None = None) -> Tensor:
    return torch.tensor(data, dtype=dtype or x.dtype)


def _tensor(data: object, **options: Any) -> Tensor:
    return (
        data.to(options.get("dtype") or data.dtype)
        if isinstance(data, Tensor)
        else torch.tensor(data, **options)
    )


def _repeat_interleave(
    x: Tensor, repeats: Tensor | int | None = None, dim: int | None = None, output_size: int | None = None
) -> Tensor:
    if repeats is None:
        return owners_of(x, size_from(x.sum()) if output_size is None else output_size)
    x, dim = (x.flatten(), 0) if dim is None else (x, dim)
    counts = repeats.expand(x.shape[dim]) if isinstance(repeats, Tensor) else None
    if counts is None:
        return x.index_select(dim, torch.arange(x.shape[dim] * repeats) // repeats)  # type: ignore[arg-type]
    return x.index_select(dim, _repeat_interleave(counts))


def _embedding_bag(
    rows: Tensor,
    table: Tensor,
    offsets: Tensor | None = None,
    *,
    mode: str,
    per_sample_weights: Tensor | None = None,
    **_: object,
) -> Tensor:
    values = table[rows] if per_sample_weights is None else table[rows] * per_sample_weights.unsqueeze(-1)
    if offsets is None:
        return values.sum(1) if mode == "sum" else values.mean(1)
    counts = torch.cat([offsets[1:], torch.full([1], rows.shape[0])]) - offsets
    bags = owners_of(counts, rows.shape[0])[:, None].expand_as(values)
    sums = table.new_zeros(offsets.shape[0], table.shape[1]).scatter_add(0, bags, values)
    return sums if mode == "sum" else sums / counts.clamp(min=1)[:, None]


_ALWAYS: dict[object, Callable[..., object]] = {
    Tensor.new_tensor: _new_tensor,
    torch.tensor: _tensor,
    torch.repeat_interleave: _repeat_interleave,
    Tensor.repeat_interleave: _repeat_interleave,
}
#: torch's exporter would write a loop over the bags.
_FOR_ONNX: dict[object, Callable[..., object]] = {F.embedding_bag: _embedding_bag}


class SymbolicCalls(TorchFunctionMode):
    """Puts torch calls that would fix a size in other words."""

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        own = _ALWAYS.get(func) or (_FOR_ONNX.get(func) if for_onnx.get() else None)
        return (own or func)(*args, **(kwargs or {}))
