"""Static programs."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .._graph.backward import append_backward, gradients
from .._graph.executor import Executor
from .._graph.program import (
    Program,
    default_main_program,
    default_startup_program,
    device_guard,
    name_scope,
    program_guard,
)
from .._graph.scope import Scope, global_scope, scope_guard
from .._graph.variable import Variable
from .callbacks import *
from .compiler import *
from .input_spec import *
from .variables import *
from .weight_norm import *

if TYPE_CHECKING:
    from .._editor.static import *

__getattr__ = _lazy_names(
    __name__,
    {
        "optimizer.averaging": "ExponentialMovingAverage",
        "static.inference_models": """deserialize_persistables deserialize_program load_from_file
            load_inference_model normalize_program save_inference_model save_to_file serialize_persistables
            serialize_program""",
        "static.variable_io": "is_persistable load load_program_state load_vars save save_vars set_program_state",
        "tensor.indexing": "setitem",
        "framework": "cpu_places cuda_places",
        "fluid.parallel_executor": "ParallelExecutor",
        "nn.parameters": "create_parameter",
        "metric.functional": "accuracy auc ctr_metric_bundle",
    },
)
