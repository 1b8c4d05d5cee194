# Written by tools/editor_stubs.py.
import paddle_compat.amp.debugging as debugging
__all__ = ["debugging"]
