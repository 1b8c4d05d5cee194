# Written by tools/editor_stubs.py.
from .._core import (unique_name)
from ..utils import (cpp_extension, dlpack, download)
__all__ = ["cpp_extension", "dlpack", "download", "unique_name"]
