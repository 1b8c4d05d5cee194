"""Images: transforms, datasets, models and detection ops."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from . import datasets, models, transforms
from .datasets.folder import *
from .datasets.published import *
from .image import *
from .models import *
from .transforms.base import *
from .transforms.color import *
from .transforms.functional import *
from .transforms.geometric import *

if TYPE_CHECKING:
    from .._editor.vision import *

__getattr__ = _lazy_names(__name__)
