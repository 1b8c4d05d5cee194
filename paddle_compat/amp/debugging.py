"""Finding out which precision ops ran in, and where a NaN or an infinity came from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import wraps
from typing import Any

from .._core.checks import check_type
from .._core.tensor import Tensor
from .._ops import ops
from .._ops.watchers import nan_checks, statistics

__all__ = [
    "DebugMode",
    "TensorCheckerConfig",
    "check_layer_numerics",
    "check_numerics",
    "collect_operator_stats",
    "disable_operator_stats_collection",
    "disable_tensor_checker",
    "enable_operator_stats_collection",
    "enable_tensor_checker",
]


class DebugMode(Enum):
    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


def _op_names(names: Any, option: str) -> tuple[str, ...]:
    if not isinstance(names, list | tuple | None):
        raise ValueError(f"{option} must be a list of op types, not {names!r}.")
    return tuple(names or ())


def set_checked_op_list(checked_op_list: Sequence[str] | None) -> None:
    nan_checks.settings.checked = _op_names(checked_op_list, "checked_op_list")


def set_skipped_op_list(skipped_op_list: Sequence[str] | None) -> None:
    nan_checks.settings.skipped = _op_names(skipped_op_list, "skipped_op_list")


class TensorCheckerConfig:
    """What `enable_tensor_checker` checks. `debug_step` is a range of calls to it, as `[first, last + 1]`."""

    def __init__(
        self,
        enable: bool,
        debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT,
        output_dir: str | None = None,
        checked_op_list: Sequence[str] | None = None,
        skipped_op_list: Sequence[str] | None = None,
        debug_step: Sequence[int] | None = None,
        stack_height_limit: int = 1,
    ) -> None:
        check_type(debug_mode, "debug_mode", DebugMode)
        if debug_step is not None and not (
            isinstance(debug_step, list | tuple) and len(debug_step) == 2 and debug_step[0] < debug_step[1]
        ):
            raise ValueError(f"debug_step must be a start and a later end, not {debug_step!r}.")
        self.enable, self.debug_mode, self.output_dir = enable, debug_mode, output_dir
        self.checked_op_list = _op_names(checked_op_list, "checked_op_list")
        self.skipped_op_list = _op_names(skipped_op_list, "skipped_op_list")
        self.debug_step, self.current_step_id = debug_step, 0

    def update_and_check_step_id(self) -> bool:
        step, self.current_step_id = self.current_step_id, self.current_step_id + 1
        return self.enable and (self.debug_step is None or self.debug_step[0] <= step < self.debug_step[1])


def enable_tensor_checker(checker_config: TensorCheckerConfig) -> None:
    """Check the results of every op from now on."""
    nan_checks.settings.level = checker_config.debug_mode.value
    nan_checks.settings.output_dir = checker_config.output_dir or ""
    set_checked_op_list(checker_config.checked_op_list)
    set_skipped_op_list(checker_config.skipped_op_list)
    nan_checks.set_checking(checker_config.update_and_check_step_id())


def disable_tensor_checker() -> None:
    nan_checks.set_checking(False)


def check_numerics(
    tensor: Tensor, op_type: str, var_name: str, debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT
) -> tuple[Tensor, Tensor]:
    """The counts of NaN, infinity and zero, and the maximum, minimum and mean."""
    return ops.check_numerics(
        tensor, op_type=op_type, var_name=var_name, check_nan_inf_level=debug_mode.value
    )


def check_layer_numerics(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a layer's `forward` to check the results of its ops."""

    @wraps(func)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not (args and isinstance(args[0], Tensor)):
            raise RuntimeError("check_layer_numerics needs a Tensor as the layer's first input.")
        before = nan_checks.is_checking()
        nan_checks.set_checking(True)
        try:
            return func(self, *args, **kwargs)
        finally:
            nan_checks.set_checking(before)

    return checked


def enable_operator_stats_collection() -> None:
    """Start counting calls to ops, from zero."""
    statistics.clear_low_precision_op_list()
    statistics.set_counting(True)


def disable_operator_stats_collection() -> None:
    """Stop counting, and print the counts."""
    if statistics.is_counting():
        statistics.set_counting(False)
        statistics.print_table(statistics.get_low_precision_op_list())


@contextmanager
def collect_operator_stats() -> Iterator[None]:
    enable_operator_stats_collection()
    try:
        yield
    finally:
        disable_operator_stats_collection()
