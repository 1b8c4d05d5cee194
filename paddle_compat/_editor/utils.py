# Written by tools/editor_stubs.py.
from ..profiler.batch_range import (Profiler, ProfilerOptions, get_profiler)
import paddle_compat.utils.cpp_extension as cpp_extension
import paddle_compat.utils.dlpack as dlpack
import paddle_compat.utils.download as download
from ..utils.arguments import (_contain_var, _is_symmetric_padding)
from ..utils.plot import (Ploter)
__all__ = ["Ploter", "Profiler", "ProfilerOptions", "_contain_var", "_is_symmetric_padding", "cpp_extension",
    "dlpack", "download", "get_profiler"]
