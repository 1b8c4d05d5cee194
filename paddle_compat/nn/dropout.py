"""Dropout as layers."""

from . import functional as F
from .function_layer import FunctionLayer

__all__ = ["AlphaDropout", "Dropout", "Dropout2D", "Dropout3D", "FeatureAlphaDropout"]


class _Dropout(FunctionLayer):
    _prefix = ""


class Dropout(_Dropout, calls=F.dropout): ...


class Dropout2D(_Dropout, calls=F.dropout2d): ...


class Dropout3D(_Dropout, calls=F.dropout3d): ...


class AlphaDropout(_Dropout, calls=F.alpha_dropout): ...


class FeatureAlphaDropout(_Dropout, calls=F.feature_alpha_dropout): ...


class FusedDropout(_Dropout, calls=F.dropout, options="p axis mode name"): ...
