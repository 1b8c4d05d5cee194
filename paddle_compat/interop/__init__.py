"""Moving tensors, layers and exported models between Paddle's API and plain torch."""

from .bridge import *
from .graphs import *
