"""Custom C++ ops, built from their unedited source. docs/custom-ops.md describes them."""

from ..._core.namespace import lazy_names as _lazy_names
from .building import get_build_directory, load

__getattr__ = _lazy_names(
    __name__,
    {
        "utils.cpp_extension.building": """extension_utils.IS_WINDOWS extension_utils.run_cmd
            extension_utils._jit_compile cpp_extension.CUDA_HOME""",
        "utils.cpp_extension.packaging": "BuildExtension CUDAExtension CppExtension setup",
        "utils.cpp_extension.library": "load_op_meta_info_and_register_op extension_utils._import_module_from_library",
    },
)
