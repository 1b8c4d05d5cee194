"""Published text data sets, and decoding tag sequences."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .viterbi import *

if TYPE_CHECKING:
    from .._editor.text import *

__getattr__ = _lazy_names(
    __name__, {"text.datasets": "Conll05st Imdb Imikolov Movielens UCIHousing WMT14 WMT16"}
)
