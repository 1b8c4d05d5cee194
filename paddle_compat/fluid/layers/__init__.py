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
        # Those of `nn` and `ops` were there until 1.6.
        "fluid.layers": """tensor.load_combine tensor.save tensor.save_combine ops.uniform_random
            nn.beam_search nn.beam_search_decode nn.bpr_loss nn.center_loss nn.cross_entropy nn.dynamic_gru
            nn.dynamic_lstm nn.dynamic_lstmp nn.edit_distance nn.gru_unit nn.hsigmoid nn.huber_loss
            nn.kldiv_loss nn.lstm nn.lstm_unit nn.margin_rank_loss nn.mse_loss nn.nce nn.npair_loss nn.rank_loss
            nn.sampled_softmax_with_cross_entropy nn.sequence_concat nn.sequence_conv nn.sequence_enumerate
            nn.sequence_expand nn.sequence_expand_as nn.sequence_first_step nn.sequence_last_step
            nn.sequence_mask nn.sequence_pad nn.sequence_pool nn.sequence_reshape nn.sequence_reverse
            nn.sequence_scatter nn.sequence_slice nn.sequence_softmax nn.sequence_unpad
            nn.sigmoid_cross_entropy_with_logits nn.softmax_with_cross_entropy nn.square_error_cost
            nn.teacher_student_sigmoid_loss nn.warpctc""",
        "utils.arguments": "utils.check_shape utils.convert_to_list",
    },
)
