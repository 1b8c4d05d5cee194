"""Custom C++ ops are not supported. These names import, and say so when they are called."""

from typing import Any, NoReturn

__all__ = ["BuildExtension", "CUDAExtension", "CppExtension", "get_build_directory", "load", "setup"]


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise NotImplementedError(
        "Custom C++ ops are built against Paddle's own headers, so they are not supported. Write the op as a "
        "function of torch tensors, and enter it with paddle_compat.register_op (see docs/adding-an-op.md)."
    )


BuildExtension = CUDAExtension = CppExtension = get_build_directory = load = setup = _refuse
load_op_meta_info_and_register_op = _refuse
