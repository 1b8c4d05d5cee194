"""APIs that Paddle had not yet settled."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .operators import *

if TYPE_CHECKING:
    from .._editor.incubate import *

__getattr__ = _lazy_names(
    __name__,
    {
        "geometric": "segment_max segment_mean segment_min segment_sum",
        "incubate.color_jitter": """hapi.vision.transforms.BrightnessTransform hapi.vision.transforms.ColorJitter
            hapi.vision.transforms.ContrastTransform hapi.vision.transforms.HueTransform
            hapi.vision.transforms.SaturationTransform""",
        "incubate.graphs": "graph_reindex graph_sample_neighbors graph_send_recv",
        "optimizer.averaging": "LookAhead ModelAverage",
    },
)
