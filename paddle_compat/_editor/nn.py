# Written by tools/editor_stubs.py.
from .._core.parameter import (Parameter)
from ..nn import (functional, init, initializer, quant, recurrent, utils)
from ..nn.base_layer import (Layer)
__all__ = ["Layer", "Parameter", "functional", "init", "initializer", "quant", "recurrent", "utils"]
