"""A table whose rows are dealt out among the workers of a job. A scope holds one in place of the tensor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(eq=False)
class SplitRows:
    #: Of N workers, worker `i` has the rows `i`, `i + N` and so on.
    own: torch.Tensor
    height: int
    #: Gets the rows with these distinct, valid indices from the workers that have them.
    pull: Callable[[torch.Tensor], torch.Tensor]

    def __len__(self) -> int:
        return self.height

    def rows(self, ids: torch.Tensor) -> torch.Tensor:
        wanted, places = ids.long().unique(return_inverse=True)
        if outside := wanted[(wanted < 0) | (wanted >= self.height)].tolist():
            raise IndexError(f"The id {outside[0]} is not a row of a table of {self.height} rows.")
        return self.pull(wanted.cpu()).to(ids.device)[places]


def joined_rows(value: Any) -> Any:
    """The whole of a split table, and any other value as it is."""
    return value.pull(torch.arange(value.height)) if isinstance(value, SplitRows) else value
