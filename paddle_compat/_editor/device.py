# Written by tools/editor_stubs.py.
import paddle_compat.device.cuda as cuda
__all__ = ["cuda"]
