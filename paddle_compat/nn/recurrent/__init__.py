"""Recurrent cells, the networks that repeat them, and decoding."""

from .cells import *
from .decoding import *
from .networks import *
from .wrappers import *
