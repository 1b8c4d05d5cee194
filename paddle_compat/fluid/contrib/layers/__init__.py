"""Layers that never left `fluid.contrib`."""

from ...._core.namespace import lazy_names as _lazy_names
from ....incubate.layers import *
from .fused import *
from .matching import *
from .rnn_impl import *
from .trees import *

__getattr__ = _lazy_names(
    __name__,
    {
        "tensor": "index_sample",
        "metric.functional": "ctr_metric_bundle",
        "fluid.layers.detection.suppression": "multiclass_nms2",
        "fluid.contrib.layers": "nn.pow2_decay_with_linear_warmup",
    },
)
