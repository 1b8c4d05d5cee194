# Written by tools/editor_stubs.py.
from .._executor.executor import (Executor)
from .._graph.backward import (append_backward, gradients)
from .._graph.program import (Program, default_main_program, default_startup_program, device_guard,
    name_scope, program_guard)
from .._graph.scope import (Scope, global_scope, scope_guard)
from .._graph.variable import (Variable)
from ..fluid.parallel_executor import (ParallelExecutor)
from ..framework import (cpu_places, cuda_places)
from ..metric.functional import (accuracy, auc, ctr_metric_bundle)
from ..nn.parameters import (create_parameter)
from ..optimizer.averaging import (ExponentialMovingAverage)
import paddle_compat.static.amp as amp
import paddle_compat.static.nn as nn
import paddle_compat.static.quantization as quantization
from ..static.inference_models import (deserialize_persistables, deserialize_program, load_from_file,
    load_inference_model, normalize_program, save_inference_model, save_to_file, serialize_persistables,
    serialize_program)
from ..static.variable_io import (is_persistable, load, load_program_state, load_vars, save, save_vars,
    set_program_state)
from ..tensor.indexing import (setitem)
__all__ = ["Executor", "ExponentialMovingAverage", "ParallelExecutor", "Program", "Scope", "Variable",
    "accuracy", "amp", "append_backward", "auc", "cpu_places", "create_parameter", "ctr_metric_bundle",
    "cuda_places", "default_main_program", "default_startup_program", "deserialize_persistables",
    "deserialize_program", "device_guard", "global_scope", "gradients", "is_persistable", "load",
    "load_from_file", "load_inference_model", "load_program_state", "load_vars", "name_scope", "nn",
    "normalize_program", "program_guard", "quantization", "save", "save_inference_model", "save_to_file",
    "save_vars", "scope_guard", "serialize_persistables", "serialize_program", "set_program_state", "setitem"]
