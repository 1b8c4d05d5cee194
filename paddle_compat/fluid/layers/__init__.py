"""The layer functions of Paddle 1.x. Their defaults and broadcasting differ from those of 2.x."""

from typing import TYPE_CHECKING

from ..._core.namespace import lazy_names as _lazy_names
from .activation import *
from .cells import *
from .control_flow import *
from .convolution import *
from .creation import *
from .decoding import *
from .dense import *
from .detection import *
from .distributions import *
from .elementwise import *
from .features import *
from .feeding import *
from .images import *
from .learning_rate_scheduler import *
from .lod_control_flow import *
from .losses import *
from .manipulation import *
from .metric_op import *
from .normalization import *
from .products import *
from .recurrent import *
from .reduction import *
from .resizing import *
from .sequence import *
from .tagging import *
from .variable_files import *

if TYPE_CHECKING:
    from ..._editor.fluid_layers import *

__getattr__ = _lazy_names(
    __name__,
    {
        "fluid.layers.losses": "loss.cross_entropy2",
        "fluid.layers": "tensor.load_combine tensor.save tensor.save_combine",
        "utils.arguments": "utils.check_shape utils.convert_to_list",
    },
)
