"""Imports torch with Python's cycle collector paused, and leaves the collector as it was.

torch makes half a million objects that are never garbage, and walking them again and again is a fifth of its import.
"""

import gc

_was_on = gc.isenabled()
gc.disable()
try:
    import torch  # noqa: F401
finally:
    if _was_on:
        if (
            not gc.get_freeze_count()
        ):  # Straight to the oldest generation, without a walk for each younger one.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
