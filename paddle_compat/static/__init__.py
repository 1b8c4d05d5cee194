"""Static programs."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .._executor.executor import Executor as Executor
from .._graph.backward import append_backward as append_backward
from .._graph.backward import gradients as gradients
from .._graph.program import Program as Program
from .._graph.program import default_main_program as default_main_program
from .._graph.program import default_startup_program as default_startup_program
from .._graph.program import device_guard as device_guard
from .._graph.program import name_scope as name_scope
from .._graph.program import program_guard as program_guard
from .._graph.scope import Scope as Scope
from .._graph.scope import global_scope as global_scope
from .._graph.scope import scope_guard as scope_guard
from .._graph.variable import Variable as Variable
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
            serialize_program io._get_valid_program io._serialize_persistables""",
        "static.variable_io": "is_persistable load load_program_state load_vars save save_vars set_program_state",
        "tensor.indexing": "setitem",
        "framework": "cpu_places cuda_places",
        "nn.parameters": "create_parameter",
        "metric.functional": "accuracy auc ctr_metric_bundle",
    },
)
