# Written by tools/editor_stubs.py.
from ..utils import (cpp_extension, dlpack, download)
__all__ = ["cpp_extension", "dlpack", "download"]
