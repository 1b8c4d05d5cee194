# Written by tools/editor_stubs.py.
from .._core.device_name import (Device, get_default_device)
import paddle_compat.device.cuda as cuda
__all__ = ["Device", "cuda", "get_default_device"]
