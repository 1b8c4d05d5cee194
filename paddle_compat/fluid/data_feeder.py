"""The argument checks with which users write their own layers."""

from collections.abc import Collection
from typing import Any

from .._core import checks
from .._core.dtype import numpy_dtype
from .._core.state import state
from .._core.tensor import Tensor
from ..io.data_feeder import DataFeeder

__all__ = ["DataFeeder", "check_dtype", "check_type", "check_variable_and_dtype", "convert_dtype"]


def convert_dtype(dtype: Any) -> str:
    """A type's NumPy name. That of bfloat16 is "uint16"."""
    return numpy_dtype(dtype).name


def check_type(
    input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = ""
) -> None:
    """As in Paddle, this and the other checks apply only in static mode."""
    if state.static:
        checks.check_type(input, f"{op_name}: {input_name}", expected_type)


def check_dtype(
    input_dtype: Any, input_name: str, expected_dtype: Collection[str], op_name: str, extra_message: str = ""
) -> None:
    if state.static and convert_dtype(input_dtype) not in expected_dtype:
        raise TypeError(
            f"{op_name}: the dtype of {input_name} must be one of {expected_dtype}, "
            f"not {convert_dtype(input_dtype)}. {extra_message}".strip()
        )


def check_variable_and_dtype(
    input: Any, input_name: str, expected_dtype: Collection[str], op_name: str, extra_message: str = ""
) -> None:
    check_type(input, input_name, Tensor, op_name, extra_message)
    if state.static:
        check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)
