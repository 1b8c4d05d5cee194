"""The GPU functions, under their older names."""

from .. import streams as _streams
from ..gpu import *
from ..streams import Stream, current_stream, stream_guard, synchronize


class Event(_streams.Event):
    """An event on the current GPU."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        super().__init__(None, enable_timing, blocking, interprocess)
