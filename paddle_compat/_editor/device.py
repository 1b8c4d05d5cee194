# Written by tools/editor_stubs.py.
import paddle_compat.device.cuda as cuda
from ..device.names import (Device, get_default_device)
__all__ = ["Device", "cuda", "get_default_device"]
