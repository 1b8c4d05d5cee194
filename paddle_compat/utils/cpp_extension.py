"""Custom C++ ops are not supported. These names import, and say so when they are called."""

from typing import Any, NoReturn

__all__ = ["BuildExtension", "CUDAExtension", "CppExtension", "get_build_directory", "load", "setup"]


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise NotImplementedError(
        "Custom C++ ops are built against Paddle's own headers, so they are not supported. Write the op as a "
        "function of torch tensors, and enter it with paddle_compat.register_op (see docs/adding-an-op.md)."
    )


class BuildExtension:
    """A class, since libraries derive their own build commands from it as they are imported."""

    __init__ = with_options = _refuse


CUDAExtension = CppExtension = get_build_directory = load = setup = _refuse
load_op_meta_info_and_register_op = _import_module_from_library = _jit_compile = _refuse
#: No compiler is looked for.
CUDA_HOME = None
