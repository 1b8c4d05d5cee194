"""Calls whose meaning depends on the API level. Each row names its field of `Level`, which says where it holds."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ..._core.level import LEVELS
from .clues import SCALAR_LEVELS
from .support import lookup
from .uses import Use

Test = Callable[[ast.Call], bool]


def _any(call: ast.Call) -> bool:
    return True


def _with(keyword: str, position: int = 99) -> Test:
    def test(call: ast.Call) -> bool:
        given = [*call.args[position : position + 1], *(k.value for k in call.keywords if k.arg == keyword)]
        return any(not (isinstance(x, ast.Constant) and (x.value is None or x.value is False)) for x in given)

    return test


def _without(keyword: str, position: int = 99) -> Test:
    return lambda call: not _with(keyword, position)(call)


def _literal(kind: type, position: int = 0) -> Test:
    """The argument at `position` is a literal of this type."""
    return lambda call: any(type(getattr(x, "value", x)) is kind for x in call.args[position : position + 1])


def _switches_affine_off(call: ast.Call) -> bool:
    return any(
        k.arg in ("weight_attr", "bias_attr") and getattr(k.value, "value", 0) is False for k in call.keywords
    )


def _ignores_negative(call: ast.Call) -> bool:
    return any(k.arg == "ignore_index" and isinstance(k.value, ast.UnaryOp) for k in call.keywords)


class Row(NamedTuple):
    field: str
    names: str
    #: What happens at the levels where the field has `value`.
    effect: str
    applies: Test = _any
    value: Any = True


_BATCH_NORMS = "nn.BatchNorm1D nn.BatchNorm2D nn.BatchNorm3D nn.SyncBatchNorm"
ROWS = (
    Row(
        "zero_dim",
        "sum mean max min prod std var",
        "over all axes gives shape [1]",
        _without("axis", 1),
        False,
    ),
    Row(
        "zero_dim", "argmax argmin all any numel", "over all axes gives shape [1]", _without("axis", 1), False
    ),
    Row(
        "to_static_follows_python",
        "jit.to_static",
        "follows changes to Python values",
        _without("full_graph"),
    ),
    Row("floor_divide_truncates", "floor_divide", "rounds towards zero"),
    Row("divide_makes_integers_float", "divide", "of integers gives floats"),
    Row("round_halves_to_even", "round", "rounds halves to even"),
    Row("ties_share_gradient", "max min maximum minimum", "shares the gradient among ties"),
    Row("clip_promotes_integers", "clip", "passes the gradient at its bounds, and may make integers float"),
    Row("nonzero_gives_vectors", "nonzero", "with as_tuple gives vectors, not columns", _with("as_tuple", 1)),
    Row("shape_is_int64", "shape", "gives int64, not int32"),
    Row("cumsum_widens_int32", "cumsum", "of int32 gives int64", _without("dtype", 2)),
    Row("vsplit_takes_indices", "vsplit", "takes a list as positions, not sizes"),
    Row("quantile_is_float64", "quantile nanquantile", "gives float64"),
    Row("nanmedian_keeps_axes", "nanmedian", "keeps its axes by default"),
    Row(
        "norm_of_two_axes_is_operator_norm",
        "norm linalg.norm",
        "over two axes is the operator norm",
        _with("axis", 2),
    ),
    Row("matrix_rank_is_int64", "linalg.matrix_rank", "gives int64"),
    Row("assign_narrows_float64", "assign", "of a float64 array gives float32"),
    Row("arange_follows_floats", "arange", "of floats gives int64", _literal(float), False),
    Row("fill_value_sets_dtype", "full", "of True or False gives bool", _literal(bool, 1)),
    Row("where_of_numbers_is_float64", "where", "of two numbers gives float64", _literal(float, 1)),
    Row("geometric_counts_trials", "distribution.Geometric", "counts trials, not failures"),
    Row(
        "batch_norm_keeps_frozen_affine", _BATCH_NORMS, "keeps a parameter set to False", _switches_affine_off
    ),
    Row(
        "group_norm_keeps_frozen_affine",
        "nn.GroupNorm",
        "keeps a parameter set to False",
        _switches_affine_off,
    ),
    Row(
        "mean_skips_negative_ignore_index",
        "nn.functional.cross_entropy nn.CrossEntropyLoss",
        "leaves labels of a negative ignore_index out of its mean",
        _ignores_negative,
    ),
    Row(
        "pos_weight_scales_whole_loss",
        "nn.functional.binary_cross_entropy_with_logits nn.BCEWithLogitsLoss",
        "applies pos_weight to both terms of a soft label",
        _with("pos_weight"),
    ),
    Row(
        "masked_pool_has_ceil_mode",
        "nn.functional.max_pool1d nn.functional.max_pool2d nn.functional.max_pool3d nn.MaxPool2D",
        "with return_mask obeys ceil_mode",
        _with("return_mask"),
    ),
    Row("truncates_at_values", "nn.initializer.TruncatedNormal", "cuts at a and b, not at 2 deviations"),
    Row("rms_norm_gives_inverse", "incubate.nn.functional.fused_rms_norm", "has a third result"),
    Row("short_amp_lists", "amp.auto_cast", "uses the first, short white and black lists"),
    Row(
        "scaler_defaults",
        "amp.GradScaler",
        "starts at 2**15 and grows every 1000 steps",
        _any,
        (2.0**15, 1000, 2),
    ),
    Row("adadelta_uses_learning_rate", "optimizer.Adadelta", "ignores its learning rate", _any, False),
    Row("adam_epsilon_is_plain", "fluid.optimizer.Adam", "adds epsilon before it corrects the bias"),
    Row("lamb_always_adapts", "optimizer.Lamb", "uses the trust ratio without weight decay too"),
    Row("alltoall_output_first", "distributed.alltoall", "takes its output first"),
    Row("exports_to_folders", "jit.TracedLayer.trace", "saves to a folder, not a prefix"),
)


class Meaning(NamedTuple):
    name: str
    effect: str
    levels: tuple[str, ...]


SCALAR_READ = Meaning("scalar.numpy()[0]", "works only", SCALAR_LEVELS)


def _meaning(name: str, row: Row) -> Meaning:
    return Meaning(
        name, row.effect, tuple(n for n, level in LEVELS.items() if getattr(level, row.field) == row.value)
    )


@cache
def _rows_for(name: str) -> list[tuple[Meaning, Test]]:
    """A function is recognised under any of its names, such as `paddle.tensor.round`."""
    leaf, value = name.rpartition(".")[2], lookup(name).value
    named = ((f"paddle.{path}", row) for row in ROWS for path in row.names.split())
    same = ((path, row) for path, row in named if path.endswith(f".{leaf}") and lookup(path).value == value)
    return list({row: (_meaning(path, row), row.applies) for path, row in same}.values())


def meanings(use: Use) -> Iterator[Meaning]:
    if use.call:
        yield from (meaning for meaning, applies in _rows_for(use.name) if applies(use.call))
