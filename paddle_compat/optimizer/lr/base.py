"""The base of the schedules."""

import warnings
from collections.abc import Mapping
from typing import Any

from ..._core.checks import check_type
from ..._core.tensor import Tensor

__all__ = ["LRScheduler"]


class LRScheduler:
    """A learning rate that changes at each call to `step`. A subclass defines `get_lr`."""

    #: The fields that a state dict holds.
    _saved: tuple[str, ...] = ("last_epoch", "last_lr")
    #: The variable that holds the rate in a static program.
    _var_name: str | None = None

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        check_type(learning_rate, "learning_rate", (float, int))
        if learning_rate < 0:
            raise ValueError(f"learning_rate must be 0 or more, not {learning_rate}.")
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch, self.verbose = last_epoch, verbose
        self.step()

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """The rate at `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr.")

    def step(self, epoch: int | None = None) -> None:
        """Move on by one epoch, or to a given one."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        jump = None if epoch is None else getattr(self, "_get_closed_form_lr", None)
        self.last_lr = (jump or self.get_lr)()
        self._announce()

    def _announce(self) -> None:
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {self.last_lr}.")

    def state_keys(self) -> None:
        """Set `keys`, the names of the fields to save. A subclass with more state overrides this."""
        self.keys = list(self._saved)

    def state_dict(self) -> dict[str, Any]:
        self.state_keys()
        fields = {key: vars(self)[key] for key in self.keys if key in vars(self)}
        return {key: float(value) if isinstance(value, Tensor) else value for key, value in fields.items()}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.state_keys()
        for key in self.keys:
            if key not in state_dict:
                raise RuntimeError(f"The schedule's saved state has no {key!r}.")
            setattr(self, key, state_dict[key])
        if len(state_dict) > len(self.keys):
            warnings.warn("The schedule's saved state has values that it doesn't use.", stacklevel=2)

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.set_state_dict(state_dict)
