"""The lists that steer the rewrite of a program."""

from collections.abc import Iterable
from typing import Any

from ..._core.checks import check_type
from ..._core.dtype import VarType, as_dtype
from ...amp.amp_lists import GRAY_LIST, black_list, customized, white_list
from ...amp.casting import amp_dtype as check_amp_dtype

__all__ = ["AutoMixedPrecisionLists", "CustomOpLists"]


def get_low_precision_dtypestr(dtype: Any) -> str:
    check_type(dtype, "dtype", (str, VarType))
    return check_amp_dtype(dtype)


def get_low_precision_vartype(dtype: Any) -> VarType:
    return as_dtype(get_low_precision_dtypestr(dtype))


class AutoMixedPrecisionLists:
    """Op types to run in 16 bits (white), in float32 (black), or as their inputs are (gray).

    An op that reads or writes a variable in `custom_black_varnames` runs in float32.
    """

    def __init__(
        self,
        custom_white_list: Iterable[str] | None = None,
        custom_black_list: Iterable[str] | None = None,
        custom_black_varnames: Iterable[str] | None = None,
        dtype: str = "float16",
    ) -> None:
        self.amp_dtype = check_amp_dtype(dtype)
        white, black = white_list()[self.amp_dtype]["O1"], black_list()[self.amp_dtype]["O1"]
        black |= {"lookup_table", "lookup_table_v2"}
        self.white_list, self.black_list = customized(white, black, custom_white_list, custom_black_list)
        self.gray_list = set(GRAY_LIST) - {*(custom_white_list or ()), *(custom_black_list or ())}
        #: These run in float32 at level O2 as well.
        self.unsupported_list = set(custom_black_list or ())
        self.black_varnames = set(custom_black_varnames or ())


CustomOpLists = AutoMixedPrecisionLists
