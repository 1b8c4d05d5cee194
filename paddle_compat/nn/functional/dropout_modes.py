"""Dropout: of elements, along axes, of whole channels, and for SELU networks."""

from collections.abc import Sequence
from typing import Any

from ..._core.checks import check_choice, check_type
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._graph.storage import write_to
from ..._ops import ops
from ..initializer.base import op_seed

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]


def _check_probability(p: Any) -> None:
    if type(p) is not float:
        check_type(p, "p", (float, int))
    if not 0 <= p <= 1:
        raise ValueError(f"p must be in [0, 1], not {p}.")


def _is_skipped(training: bool) -> bool:
    """Paddle then gives the input itself. A trace keeps the op, so that torch source can train with it."""
    return not (training or state.tracing)


def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
    *,
    inplace: bool = False,
) -> Tensor:
    """With `axis`, the mask varies along those axes only."""
    check_type(x, "x", Tensor)
    if not isinstance(p, Tensor):
        _check_probability(p)
        if p == 0:
            return x
    check_choice(mode, "mode", ("upscale_in_train", "downscale_in_infer"))
    if not training and mode == "upscale_in_train":
        if axis is not None and _is_skipped(training):
            return x
        if axis is None and not (state.detour or inplace):
            return ops.assign(x)
    seed = op_seed()
    if not (seed or state.detour or inplace) and training and axis is None and mode == "upscale_in_train":
        return ops.dropout(x, dropout_prob=p, dropout_implementation=mode)[0]
    attrs: dict[str, Any] = {"dropout_prob": p, "is_test": not training, "fix_seed": seed != 0, "seed": seed}
    attrs["dropout_implementation"] = "downgrade_in_infer" if mode == "downscale_in_infer" else mode
    if axis is None:
        out, _ = ops.dropout(x, **attrs)
    else:
        if not isinstance(axis, int | list | tuple):
            raise TypeError(f"axis must be an int, a list or a tuple, not {axis!r}.")
        axes = [int(axis)] if isinstance(axis, int) else list(axis)
        if len(axes) > x.ndim or not all(0 <= a < x.ndim for a in axes):
            raise ValueError(f"Each axis must be in [0, {x.ndim}), not {axis}.")
        out, _ = ops.dropout_nd(x, axis=axes, **attrs)
    return write_to(x, out) if inplace else out


def _drop_channels(x: Tensor, p: float, training: bool, data_format: str, formats: tuple[str, str]) -> Tensor:
    check_choice(data_format, "data_format", formats)
    if x.ndim != len(data_format):
        raise ValueError(f"The input must have {len(data_format)} dimensions, not {x.ndim}.")
    return dropout(x, p, [0, data_format.index("C")], training)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Drop channels of `[N, C, L]` or `[C, L]`."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"The input must have 2 or 3 dimensions, not {input.ndim}.")
    return dropout(input, p, list(range(input.ndim - 1)), training, inplace=inplace)


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    return _drop_channels(x, p, training, data_format, ("NCHW", "NHWC"))


def dropout3d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    return _drop_channels(x, p, training, data_format, ("NCDHW", "NDHWC"))


def alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """Dropout that keeps a mean of 0 and a variance of 1."""
    _check_probability(p)
    return x if _is_skipped(training) else ops.alpha_dropout(x, p=p, is_test=not training)


def feature_alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """Alpha dropout of whole channels."""
    _check_probability(p)
    if x.ndim < 2:
        raise ValueError(f"The input must have at least 2 dimensions, not {x.ndim}.")
    return x if _is_skipped(training) else ops.alpha_dropout(x, p=p, axis=[0, 1], is_test=not training)
