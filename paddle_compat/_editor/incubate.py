# Written by tools/editor_stubs.py.
from ..geometric import (segment_max, segment_mean, segment_min, segment_sum)
import paddle_compat.incubate.asp as asp
import paddle_compat.incubate.autograd as autograd
import paddle_compat.incubate.autotune as autotune
import paddle_compat.incubate.layers as layers
import paddle_compat.incubate.multiprocessing as multiprocessing
import paddle_compat.incubate.nn as nn
import paddle_compat.incubate.optimizer as optimizer
import paddle_compat.incubate.tensor as tensor
from ..incubate.graphs import (graph_reindex, graph_sample_neighbors, graph_send_recv)
from ..optimizer.averaging import (LookAhead, ModelAverage)
__all__ = ["LookAhead", "ModelAverage", "asp", "autograd", "autotune", "graph_reindex",
    "graph_sample_neighbors", "graph_send_recv", "layers", "multiprocessing", "nn", "optimizer",
    "segment_max", "segment_mean", "segment_min", "segment_sum", "tensor"]
