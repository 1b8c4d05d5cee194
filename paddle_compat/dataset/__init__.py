"""Readers of published data sets, which are downloaded to Paddle's cache folder."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names

if TYPE_CHECKING:
    from .._editor.dataset import *

__getattr__ = _lazy_names(
    __name__,
    {
        "utils.download": """common.DATA_HOME common._check_exists_and_download common.download
            common.md5file""",
    },
)
