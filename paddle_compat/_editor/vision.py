# Written by tools/editor_stubs.py.
import paddle_compat.vision.datasets as datasets
import paddle_compat.vision.models as models
import paddle_compat.vision.ops as ops
import paddle_compat.vision.transforms as transforms
__all__ = ["datasets", "models", "ops", "transforms"]
