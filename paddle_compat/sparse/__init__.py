"""Sparse tensors, in COO and CSR form."""

from ..tensor.attributes import is_same_shape
from ..tensor.sparsity import coalesce
from . import nn
from .binary import *
from .creation import *
from .rearranging import *
from .unary import *
