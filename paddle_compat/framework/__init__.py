"""Flags, places and the other process-wide settings."""

from typing import TYPE_CHECKING

from .._core.dtype import get_default_dtype as get_default_dtype
from .._core.dtype import set_default_dtype as set_default_dtype
from .._core.namespace import lazy_names as _lazy_names
from .._core.place import CPUPlace as CPUPlace
from .._core.place import CUDAPinnedPlace as CUDAPinnedPlace
from .._core.place import CUDAPlace as CUDAPlace
from .._core.random import seed as seed
from .._graph.modes import in_dynamic_mode as in_dynamic_mode
from .flags import *
from .places import *

if TYPE_CHECKING:
    from .._editor.framework import *

__getattr__ = _lazy_names(
    __name__,
    {
        "autograd": "grad no_grad set_grad_enabled is_grad_enabled",
        "fluid": "core",
        "fluid.framework": """Block EagerParamBase Parameter Program Variable _current_expected_place
            _current_expected_place_ _non_static_mode convert_np_dtype_to_dtype_ dygraph_only in_dygraph_mode
            _dygraph_tracer in_dynamic_or_pir_mode in_pir_mode use_pir_api""",
        "fluid.io": "is_belong_to_optimizer is_parameter is_persistable",
        "io.checkpoints": "load save io._is_state_dict",
        "io.conversions": """io._ndarray_to_tensor io._parse_every_object io._to_LodTensor
            io._transformed_from_lodtensor io._transformed_from_varbase io._tuple_to_tensor""",
        "fluid.layer_helper": "LayerHelper",
        "nn.parameters": "ParamAttr create_parameter",
        "fluid.tensor_files": """io._load_lod_tensor io._load_selected_rows io._save_lod_tensor
            io._save_selected_rows""",
    },
)
