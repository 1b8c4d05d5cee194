"""Initializers with the names and arguments of Paddle 1.x."""

from .._core.namespace import lazy_names as _lazy_names
from ..nn import initializer as _initializer

__all__ = [
    "Bilinear",
    "BilinearInitializer",
    "Constant",
    "ConstantInitializer",
    "Initializer",
    "MSRA",
    "MSRAInitializer",
    "Normal",
    "NormalInitializer",
    "NumpyArrayInitializer",
    "TruncatedNormal",
    "TruncatedNormalInitializer",
    "Uniform",
    "UniformInitializer",
    "Xavier",
    "XavierInitializer",
    "set_global_initializer",
]

Bilinear = BilinearInitializer = _initializer.Bilinear
Constant = ConstantInitializer = _initializer.ConstantInitializer
MSRA = MSRAInitializer = _initializer.MSRAInitializer
Normal = NormalInitializer = _initializer.NormalInitializer
TruncatedNormal = TruncatedNormalInitializer = _initializer.TruncatedNormalInitializer
Uniform = UniformInitializer = _initializer.UniformInitializer
Xavier = XavierInitializer = _initializer.XavierInitializer
Initializer, NumpyArrayInitializer = _initializer.Initializer, _initializer.NumpyArrayInitializer
set_global_initializer = _initializer.set_global_initializer

__getattr__ = _lazy_names(__name__, {"nn.initializer": "calculate_gain"})
