# Written by tools/editor_stubs.py.
from .._core.dtype import (get_default_dtype, set_default_dtype)
from .._core.place import (CPUPlace, CUDAPinnedPlace, CUDAPlace)
from .._core.random import (seed)
from .._graph.block import (Block)
from .._graph.modes import (in_dynamic_mode)
from .._graph.program import (Program)
from .._graph.variable import (Variable)
from ..autograd import (grad, is_grad_enabled, no_grad, set_grad_enabled)
from ..fluid import (core)
from ..fluid.framework import (EagerParamBase, Parameter, _current_expected_place, _current_expected_place_,
    _dygraph_tracer, _non_static_mode, convert_np_dtype_to_dtype_, dygraph_only, in_dygraph_mode,
    in_dynamic_or_pir_mode, in_pir_mode, use_pir_api)
from ..fluid.io import (is_belong_to_optimizer, is_parameter, is_persistable)
from ..io.checkpoints import (load, save)
from ..nn.layer_helper import (LayerHelper)
from ..nn.parameters import (ParamAttr, create_parameter)
__all__ = ["Block", "CPUPlace", "CUDAPinnedPlace", "CUDAPlace", "EagerParamBase", "LayerHelper", "ParamAttr",
    "Parameter", "Program", "Variable", "_current_expected_place", "_current_expected_place_",
    "_dygraph_tracer", "_non_static_mode", "convert_np_dtype_to_dtype_", "core", "create_parameter",
    "dygraph_only", "get_default_dtype", "grad", "in_dygraph_mode", "in_dynamic_mode",
    "in_dynamic_or_pir_mode", "in_pir_mode", "is_belong_to_optimizer", "is_grad_enabled", "is_parameter",
    "is_persistable", "load", "no_grad", "save", "seed", "set_default_dtype", "set_grad_enabled",
    "use_pir_api"]
