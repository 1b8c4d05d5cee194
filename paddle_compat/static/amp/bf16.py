"""The older entry points for bfloat16 programs."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ..._core.dtype import VarType
from ..._graph.program import Program
from ..._graph.scope import Scope
from .lists import AutoMixedPrecisionLists
from .optimizer import OptimizerWithMixedPrecision, decorate_by_switches
from .rewrite import cast_model_to_fp16, cast_parameters_to_fp16, rewrite_program
from .rewrite import fp16_guard as bf16_guard

__all__ = [
    "AutoMixedPrecisionListsBF16",
    "bf16_guard",
    "cast_model_to_bf16",
    "cast_parameters_to_bf16",
    "convert_float_to_uint16",
    "decorate_bf16",
    "rewrite_program_bf16",
]


class AutoMixedPrecisionListsBF16(AutoMixedPrecisionLists):
    def __init__(
        self,
        custom_bf16_list: Iterable[str] | None = None,
        custom_fp32_list: Iterable[str] | None = None,
        custom_fp32_varnames: Iterable[str] | None = None,
    ) -> None:
        super().__init__(custom_bf16_list, custom_fp32_list, custom_fp32_varnames, "bfloat16")
        self.bf16_list, self.fp32_list, self.fp32_varnames = (
            self.white_list,
            self.black_list,
            self.black_varnames,
        )


def convert_float_to_uint16(in_list: Any) -> np.ndarray:
    """The bits of each value as a bfloat16, rounded toward zero."""
    return (np.asarray(in_list, np.float32).view(np.uint32) >> 16).astype(np.uint16)


def rewrite_program_bf16(main_prog: Program, amp_lists: AutoMixedPrecisionLists | None = None) -> None:
    rewrite_program(main_prog, amp_lists or AutoMixedPrecisionListsBF16(), VarType.BF16)


def cast_model_to_bf16(
    program: Program,
    startup_prog: Program | None = None,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_bf16_guard: bool = True,
) -> set[str]:
    """Returns the parameters whose values `cast_parameters_to_bf16` must then cast."""
    return cast_model_to_fp16(program, amp_lists, use_bf16_guard, VarType.BF16)


def cast_parameters_to_bf16(
    place: Any, program: Program, scope: Scope | None = None, to_bf16_var_names: Collection[str] | None = None
) -> None:
    cast_parameters_to_fp16(place, program, scope, to_bf16_var_names, VarType.BF16)


def decorate_bf16(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_pure_bf16: bool = False,
    use_bf16_guard: bool | None = None,
) -> OptimizerWithMixedPrecision:
    return decorate_by_switches(
        optimizer, amp_lists, use_pure_fp16=use_pure_bf16, use_fp16_guard=use_bf16_guard, use_bf16=True
    )


#: Makes this a package, so that its legacy paths import.
__path__: list[str] = []
