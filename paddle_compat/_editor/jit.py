# Written by tools/editor_stubs.py.
import paddle_compat.jit.dy2static as dy2static
__all__ = ["dy2static"]
