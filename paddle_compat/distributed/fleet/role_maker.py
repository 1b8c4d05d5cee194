"""Role makers: who this process is in the job."""

import os
from collections.abc import Sequence
from typing import Any

from ..._core import ranks


class Role:
    WORKER, SERVER, HETER_WORKER, ALL = range(1, 5)


class RoleMakerBase:
    def __init__(self, is_collective: bool = False, **kwargs: Any) -> None:
        self._is_collective = is_collective

    def _generate_role(self) -> None:
        """Refuse a parameter-server job, before anything is built for it."""
        if not self._is_collective and os.environ.get("PADDLE_PSERVERS_IP_PORT_LIST"):
            raise NotImplementedError("Parameter-server mode is not supported. Use is_collective=True.")

    def _worker_index(self) -> int:
        return ranks.rank()

    def _worker_num(self) -> int:
        return len(ranks.endpoints()) or ranks.world_size()

    def _is_first_worker(self) -> bool:
        return self._worker_index() == 0

    def _is_worker(self) -> bool:
        return True

    def _is_server(self) -> bool:
        return False

    def _get_trainer_endpoints(self) -> list[str]:
        return ranks.endpoints()


class PaddleCloudRoleMaker(RoleMakerBase):
    """Reads Paddle's environment variables, or torchrun's."""


class UserDefinedRoleMaker(RoleMakerBase):
    """Takes the rank and the workers as arguments. `fleet.init` puts them in the environment."""

    def __init__(
        self,
        is_collective: bool = False,
        init_gloo: bool = False,
        *,
        current_id: int = 0,
        role: int = Role.WORKER,
        worker_num: int = 0,
        worker_endpoints: Sequence[str] = (),
        server_endpoints: Sequence[str] = (),
        path: str | None = None,
    ) -> None:
        super().__init__(is_collective)
        self._uses_servers = role != Role.WORKER or bool(server_endpoints)
        self._rank, self._endpoints = current_id, list(worker_endpoints)
        self._count = len(worker_endpoints) or worker_num or 1

    def _generate_role(self) -> None:
        if self._uses_servers:
            raise NotImplementedError("Parameter-server mode (role, server_endpoints) is not supported.")
        os.environ.update(PADDLE_TRAINER_ID=str(self._rank), PADDLE_TRAINERS_NUM=str(self._count))
        os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(self._endpoints)
