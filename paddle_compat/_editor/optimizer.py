# Written by tools/editor_stubs.py.
import paddle_compat.optimizer.lr as lr
__all__ = ["lr"]
