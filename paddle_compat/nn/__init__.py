"""Layers."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .._core.parameter import Parameter as Parameter
from ..tensor._signatures import follow_releases as _follow_releases
from . import functional, initializer
from .activation import *
from .attention import *
from .base_layer import Layer as Layer
from .clip import *
from .container import *
from .conv import *
from .conv import _ConvNd
from .dense import *
from .dropout import *
from .embedding import *
from .loss import *
from .norm import *
from .norm import _BatchNormBase, _InstanceNormBase
from .padding import *
from .plain import *
from .pooling import *
from .recurrent import *
from .transformer import *
from .vision import *

Module = Layer

if TYPE_CHECKING:
    from .._editor.nn import *

_follow_releases(__name__)
__getattr__ = _lazy_names(
    __name__,
    {
        "nn": """decode.Decoder layer.conv._ConvNd layer.norm._BatchNormBase layer.norm._InstanceNormBase
            layer.rnn.RNNBase layer.rnn.birnn layer.rnn.rnn""",
        "nn.transformer": """layer.transformer._convert_attention_mask
            layer.transformer._convert_param_attr_to_list""",
    },
)
