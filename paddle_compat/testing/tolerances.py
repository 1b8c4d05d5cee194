"""How close an op's results and gradients must be, and the exceptions that a suite's `white_list/` grants."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

_WHITE_LISTS = {
    "float64 output": ("op_threshold_white_list", "NEED_FIX_FP64_CHECK_OUTPUT_THRESHOLD_OP_LIST"),
    "float64 gradient": ("op_threshold_white_list", "NEED_FIX_FP64_CHECK_GRAD_THRESHOLD_OP_LIST"),
    "float16 reference": ("op_accuracy_white_list", "NO_FP16_COMPARED_WITH_FP32_OP_LIST"),
    "lod level": ("compile_vs_runtime_white_list", "COMPILE_RUN_OP_WHITE_LIST"),
}


def is_excused(op_type: str, check: str) -> bool:
    module, name = _WHITE_LISTS[check]
    try:
        return op_type in getattr(importlib.import_module(f"white_list.{module}"), name, ())
    except ModuleNotFoundError:
        return False


def convert_float_to_uint16(float_list: Any, data_format: str = "NCHW") -> np.ndarray:
    """The bits of bfloat16, by truncation."""
    values = np.array(float_list, dtype=np.float32, order="C")
    return np.asarray(values.view(np.uint32) >> 16).astype(np.uint16)


def convert_uint16_to_float(in_list: Any) -> np.ndarray:
    return np.asarray(np.asarray(in_list).astype(np.uint32) << 16).view(np.float32)


def copy_bits_from_float_to_uint16(f: float) -> int:
    return int(convert_float_to_uint16(f))


def as_numbers(array: Any) -> np.ndarray:
    array = np.asarray(array)
    return convert_uint16_to_float(array) if array.dtype == np.uint16 else array


def aligned(actual: np.ndarray, expected: np.ndarray, what: str) -> Sequence[np.ndarray]:
    """Both as numbers, in one shape. They may differ in axes of size 1, and one number stands for all."""
    actual, expected = as_numbers(actual), as_numbers(expected)
    if actual.squeeze().shape == expected.squeeze().shape or actual.size == expected.size == 0:
        return actual, expected.reshape(actual.shape)
    if min(actual.size, expected.size) == 1:
        return np.broadcast_arrays(actual, expected)
    raise AssertionError(f"{what} has shape {list(actual.shape)}, not {list(expected.shape)}.")


def assert_output_close(
    actual: np.ndarray, expected: np.ndarray, what: str, atol: float, equal_nan: bool
) -> None:
    rtol = {"uint16": 1e-2, "float16": 1e-3}.get(actual.dtype.name, 1e-5)
    if actual.dtype == expected.dtype == np.uint16:
        atol = max(atol, 0.03)
    actual, expected = aligned(actual, expected, what)
    with np.errstate(invalid="ignore"):
        wrong = ~np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan)
    _refuse(wrong, actual, expected, what, f"rtol {rtol}, atol {atol}")


def assert_gradient_close(
    actual: np.ndarray,
    expected: np.ndarray,
    what: str,
    limit: float,
    *,
    fine: bool,
    atol: float | None = None,
) -> None:
    """Compare by relative error, which is eased for small elements. `fine` is for float64, `atol` for bfloat16."""
    actual, expected = aligned(actual, expected, what)
    size = np.abs(expected).astype(np.float64)
    if atol is not None:
        allowed = atol + limit * size
    elif fine:
        eased = np.select([size < 1e-10, size <= 1e-8, size <= 1e-6], [1e-3, size * 1e4, size * 1e2], size)
        allowed = limit * eased
    else:
        allowed = limit * np.where(size < 1e-3, 1, size)
    error = np.abs(actual.astype(np.result_type(actual, np.float64)) - expected)
    _refuse(~(error <= allowed), actual, expected, what, f"relative error {limit}")


def _refuse(wrong: np.ndarray, actual: np.ndarray, expected: np.ndarray, what: str, limit: str) -> None:
    if wrong.any():
        at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        raise AssertionError(
            f"{what} is wrong in {wrong.sum()} of {wrong.size} elements: "
            f"{actual[at]} at {list(at)}, not {expected[at]} ({limit})."
        )
