"""`fleet.util`: sharing small NumPy values and files among the workers."""

from typing import Any

import numpy as np

from ..._core import ranks
from ..._core.checks import check_choice, check_type
from ..communication.objects import gathered
from .servers.meeting import Member
from .servers.worker import current_worker


class UtilBase:
    #: Set in a parameter-server job, whose servers take no part in these calls.
    member: Member | None = None

    def all_gather(self, input: Any, comm_world: str = "worker") -> list[Any]:
        check_choice(comm_world, "comm_world", ("worker", "all"))
        if self.member:
            if comm_world == "all":
                raise NotImplementedError("In a parameter-server job, only the workers can share values.")
            return worker.gather(input) if (worker := current_worker()) else [input]
        return gathered(input, None)

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> Any:
        check_choice(mode, "mode", ("sum", "max", "min"))
        return getattr(np, mode)(self.all_gather(np.asarray(input), comm_world), axis=0)

    def barrier(self, comm_world: str = "worker") -> None:
        self.all_gather(None, "worker" if comm_world == "all" else comm_world)

    def get_file_shard(self, files: list[str]) -> list[str]:
        """This worker's run of the files. The first workers take one more if they don't divide evenly."""
        check_type(files, "files", list)
        return [files[i] for i in np.array_split(np.arange(len(files)), ranks.world_size())[ranks.rank()]]

    def print_on_rank(self, message: Any, rank_id: int) -> None:
        if ranks.rank() == rank_id:
            print(message)
