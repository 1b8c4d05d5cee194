"""Gradient clipping, for an optimizer's `grad_clip`."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import Any

import torch

from .. import _torch_private as private
from .._core.aliases import is_plain
from .._core.checks import check_type
from .._core.dtype import HALF, TO_TORCH, VarType
from .._core.parameter import Trainable
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.program import Program, default_main_program
from .._graph.updating import in_place_of, updating
from .._ops import ops
from .._ops.updates import together

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

Pairs = list[tuple[Any, Any]]
Tensors = Sequence[torch.Tensor]
Chooser = Callable[[Any], bool] | None


def clip_by_norm(x: Tensor, max_norm: float, name: str | None = None) -> Tensor:
    """`x`, scaled down if its L2 norm is over `max_norm`."""
    return ops.clip_by_norm(x, max_norm=max_norm)


def _as(x: Tensor, dtype: VarType) -> Tensor:
    return x if x.dtype is dtype else ops.cast(x, out_dtype=dtype)


def _squared_l2_norm(x: Tensor) -> Tensor:
    return ops.squared_l2_norm(x)


_narrow_norms: set[VarType] = set()


def _allow_narrow_norm(dtype: VarType, allow: bool | None = None) -> bool:
    """Whether the global norm of 16-bit gradients is taken in their own type. Returns the earlier setting."""
    before = dtype in _narrow_norms
    if allow is not None:
        (_narrow_norms.add if allow else _narrow_norms.discard)(dtype)
    return before


_allow_pure_fp16_global_norm_clip = partial(_allow_narrow_norm, VarType.FP16)
_allow_pure_bf16_global_norm_clip = partial(_allow_narrow_norm, VarType.BF16)


class ErrorClipByValue:
    """As a static variable's `error_clip`, limits its gradient during the backward pass."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = float(max), float(-max if min is None else min)

    def __str__(self) -> str:
        return f"ByValue, min={self.min:f}, max={self.max:f}"


class ClipGradBase:
    #: 1.8's way to choose the parameters, which a ParamAttr's `need_clip` replaced.
    _need_clip_func: Chooser = None

    def _wants_clip(self, param: Any) -> bool:
        chosen = self._need_clip_func is None or self._need_clip_func(param)
        return chosen and getattr(param, "need_clip", True) is not False

    def __call__(self, params_grads: Sequence[Any]) -> Pairs:
        """The pairs that have a gradient, with the gradients clipped."""
        with torch.no_grad():
            hook = self._static_clip if any(p._is_variable for p, _ in params_grads) else self._dygraph_clip
            return hook(params_grads)

    def _dygraph_clip(self, params_grads: Sequence[Any]) -> Pairs:
        return self._clip([(param, grad) for param, grad in params_grads if grad is not None])

    # Toolkits override one or the other.
    _static_clip = _dygraph_clip

    def _clip_together(self, pairs: Pairs, clip: Callable[[Tensors], Tensors]) -> Pairs | None:
        """The clipped pairs, from one call to `clip`, or None if the gradients need an op each."""
        if state.detour or any(grad._is_variable for _, grad in pairs):
            return None
        wanted = [self._wants_clip(param) for param, _ in pairs]
        values = [grad._t for _, grad in compress(pairs, wanted)]
        # A GPU changes a list's tensors all at once, so one that is listed twice would be scaled once.
        if not together.are_plain(values) or len({id(param) for param, _ in pairs}) < len(pairs):
            return None
        clipped = map(wrap, clip(values))
        return [(param, next(clipped) if wants else grad) for wants, (param, grad) in zip(wanted, pairs)]

    def _clip(self, pairs: Pairs) -> Pairs:
        clipped = []
        for param, grad in pairs:
            with updating(param, grad):
                clipped.append((param, self._clip_one(grad) if self._wants_clip(param) else grad))
        return clipped

    def _clip_one(self, grad: Tensor) -> Tensor:
        raise NotImplementedError


class ClipGradByValue(ClipGradBase):
    """Limits each element to `[min, max]`. `min` defaults to `-max`."""

    def __init__(self, max: float, min: float | None = None, need_clip: Chooser = None) -> None:
        self._need_clip_func = need_clip
        assert min is not None or max > 0, "max must be positive when min is not given."
        self.max, self.min = float(max), float(-max if min is None else min)

    def __str__(self) -> str:
        return f"Clip Gradient By Value, min = {self.min:f}, max={self.max:f}"

    def _clip(self, pairs: Pairs) -> Pairs:
        is_usual = -1e38 < self.min <= self.max < 1e38
        clip = partial(together.clipped_by_value, low=self.min, high=self.max)
        return (is_usual and self._clip_together(pairs, clip)) or super()._clip(pairs)

    def _clip_one(self, grad: Tensor) -> Tensor:
        return ops.clip(grad, min=self.min, max=self.max)


class ClipGradByNorm(ClipGradBase):
    """Limits the L2 norm of each gradient."""

    def __init__(self, clip_norm: float, need_clip: Chooser = None) -> None:
        self.clip_norm, self._need_clip_func = float(clip_norm), need_clip

    def __str__(self) -> str:
        return f"Gradient Clip By Norm, clip_norm={self.clip_norm:f}"

    def _clip(self, pairs: Pairs) -> Pairs:
        clip = partial(together.clipped_by_norm, max_norm=self.clip_norm)
        return (self.clip_norm > 0 and self._clip_together(pairs, clip)) or super()._clip(pairs)

    def _clip_one(self, grad: Tensor) -> Tensor:
        return ops.clip_by_norm(grad, max_norm=self.clip_norm)


class ClipGradByGlobalNorm(ClipGradBase):
    """Scales all gradients by one factor, to limit the L2 norm of them all together."""

    def __init__(
        self,
        clip_norm: float,
        group_name: str = "default_group",
        auto_skip_clip: bool = False,
        *,
        need_clip: Chooser = None,
    ) -> None:
        self._need_clip_func = need_clip
        check_type(auto_skip_clip, "auto_skip_clip", bool)
        self.clip_norm, self.group_name, self.auto_skip_clip = float(clip_norm), group_name, auto_skip_clip

    def __str__(self) -> str:
        return f"Gradient Clip By GlobalNorm, global_norm={self.clip_norm:f}"

    def _total(self, squares: list[Tensor]) -> Tensor:
        """The sum of the gradients' squared norms. A job that splits its parameters adds the other ranks'."""
        return ops.sum(squares)

    def _factor(self, squares: list[Tensor], dtype: VarType) -> Tensor:
        norm = ops.sqrt(self._total(squares))
        limit = ops.fill_constant(shape=[1], value=self.clip_norm, dtype=dtype)
        return ops.elementwise_div(limit, ops.elementwise_max(limit, norm))

    def _scaled_together(self, values: Tensors) -> Tensors:
        total = wrap(together.squared_norms(values).sum().reshape(1))
        factor = self._factor([total], total.dtype)._t.reshape(()).to(values[0].device)
        if not state.level.clip_changes_gradients:
            scaled: Tensors = private.foreach_mul(values, factor)
            return scaled
        private.foreach_mul_([value.data for value in values], factor)
        return values

    def _clip(self, pairs: Pairs) -> Pairs:
        if at_once := self._clip_together(pairs, self._scaled_together):
            return at_once
        squares = []
        for param, grad in pairs:
            if self._wants_clip(param):
                with updating(param, grad):
                    widens = TO_TORCH[grad.dtype] in HALF and grad.dtype not in _narrow_norms
                    squares.append(ops.squared_l2_norm(_as(grad, VarType.FP32) if widens else grad))
        if not squares:
            return pairs
        dtype = max((square.dtype for square in squares), key=lambda code: TO_TORCH[code].itemsize)
        with updating():
            factor = self._factor([_as(square, dtype) for square in squares], dtype)
        clipped = []
        for param, grad in pairs:
            if self._wants_clip(param):
                with updating(param, grad):
                    scale = _as(factor if grad.ndim else ops.reshape2(factor, shape=[]), grad.dtype)
                    grad = _scaled(grad, scale)
            clipped.append((param, grad))
        return clipped


def _scaled(grad: Tensor, scale: Tensor) -> Tensor:
    if state.level.clip_changes_gradients and not state.static and grad.ndim and is_plain(grad._t):
        grad._t.data.mul_(scale._t.detach().to(grad._t.device))
        return grad
    scaled = ops.elementwise_mul(grad, scale)
    return in_place_of(grad, scaled) if state.level.static_clip_overwrites else scaled


def set_gradient_clip(
    clip: ClipGradBase, param_list: Sequence[Any] | None = None, program: Program | None = None
) -> None:
    """Clip these parameters' gradients under any optimizer that has no `grad_clip` of its own."""
    check_type(clip, "clip", ClipGradBase)
    block = (program or default_main_program()).global_block()
    for given in block.all_parameters() if param_list is None else param_list:
        param: Any = block.var(given) if isinstance(given, str) else given
        check_type(param, "Each item of param_list", Trainable)
        param.gradient_clip_attr = copy.copy(clip)


def _with_own_clipping(pairs: Sequence[Any]) -> Pairs:
    """Applies each ParamAttr's `gradient_clip`. Global norms are taken over each `group_name`."""
    groups: dict[object, Pairs] = {}
    for param, grad in pairs:
        if clip := getattr(param, "_own_clip", None):
            groups.setdefault(getattr(clip, "group_name", clip), []).append((param, grad))
    clipped = {id(param): grad for group in groups.values() for param, grad in group[0][0]._own_clip(group)}
    return [(param, clipped.get(id(param), grad)) for param, grad in pairs]


def append_gradient_clip_ops(param_grads: Sequence[Any]) -> Pairs:
    """Apply what `set_gradient_clip` chose. As in Paddle, the last choice serves all, and only if all have one."""
    param_grads = _with_own_clipping(param_grads)
    pairs = [(param, grad) for param, grad in param_grads if grad is not None]
    clips = [getattr(param, "gradient_clip_attr", None) for param, _ in pairs]
    if not clips or None in clips:
        return list(param_grads)
    norms = {(clip.group_name, clip.clip_norm) for clip in clips if isinstance(clip, ClipGradByGlobalNorm)}
    if len(norms) > len(dict(norms)):
        raise ValueError("All parameters of one group_name must have the same clip_norm.")
    last: Any = clips[-1]
    return last(pairs)


GradientClipBase = ClipGradBase
GradientClipByValue = ClipGradByValue
GradientClipByNorm = ClipGradByNorm
GradientClipByGlobalNorm = ClipGradByGlobalNorm


def merge_selected_rows(x: Tensor, name: str | None = None) -> Tensor:
    """A sparse gradient with its repeated rows added up."""
    merged = ops.merge_selected_rows(x)
    if merged._is_variable:
        merged.type = VarType.SELECTED_ROWS
    return merged


def get_tensor_from_selected_rows(x: Tensor, name: str | None = None) -> Tensor:
    check_type(x, "x", Tensor)
    if x._is_variable and x.type != VarType.SELECTED_ROWS:
        raise TypeError(f"x must be a sparse gradient (SelectedRows), not {x.type}.")
    return ops.get_tensor_from_selected_rows(x)
