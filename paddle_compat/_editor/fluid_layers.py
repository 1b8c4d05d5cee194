# Written by tools/editor_stubs.py.
import paddle_compat.fluid.layers.detection as detection
__all__ = ["detection"]
