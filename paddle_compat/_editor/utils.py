# Written by tools/editor_stubs.py.
import paddle_compat.utils.cpp_extension as cpp_extension
import paddle_compat.utils.dlpack as dlpack
import paddle_compat.utils.download as download
__all__ = ["cpp_extension", "dlpack", "download"]
