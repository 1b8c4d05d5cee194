# Written by tools/editor_stubs.py.
from .._core.parameter import (Parameter)
import paddle_compat.nn.functional as functional
import paddle_compat.nn.init as init
import paddle_compat.nn.initializer as initializer
import paddle_compat.nn.quant as quant
import paddle_compat.nn.recurrent as recurrent
import paddle_compat.nn.utils as utils
from ..nn.base_layer import (Layer)
__all__ = ["Layer", "Parameter", "functional", "init", "initializer", "quant", "recurrent", "utils"]
