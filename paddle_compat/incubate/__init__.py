"""APIs that Paddle had not yet settled."""

from .._core.namespace import lazy_names as _lazy_names
from .operators import *

__getattr__ = _lazy_names(
    __name__,
    {
        "geometric": "segment_max segment_mean segment_min segment_sum",
        "incubate.graphs": "graph_reindex graph_sample_neighbors graph_send_recv",
        "optimizer.averaging": "LookAhead ModelAverage",
    },
)
