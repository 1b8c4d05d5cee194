"""Losses as layers."""

from . import functional as F
from .function_layer import FunctionLayer

__all__ = ["CrossEntropyLoss", "L1Loss", "MSELoss", "NLLLoss"]


class _Loss(FunctionLayer):
    _prefix = ""

    def extra_repr(self) -> str:
        return ""


class CrossEntropyLoss(_Loss, calls=F.cross_entropy): ...


class L1Loss(_Loss, calls=F.l1_loss): ...


class MSELoss(_Loss, calls=F.mse_loss): ...


class NLLLoss(_Loss, calls=F.nll_loss): ...
