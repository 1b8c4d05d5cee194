"""Whether an API level was chosen. If none was, a program may mix the names and arguments of all releases."""

import os

from .level import VARIABLE, Level, level_from_environment


class Choice:
    def __init__(self) -> None:
        #: The whole process's, even while `state.level` is another for one call. `hiding.choose_level` sets it.
        self.level: Level | None = level_from_environment() if os.environ.get(VARIABLE, "").strip() else None


choice = Choice()
