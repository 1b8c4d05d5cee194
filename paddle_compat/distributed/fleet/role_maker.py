"""Role makers: who this process is in the job."""

import os
from collections.abc import Sequence
from typing import Any

from ..._core import ranks
from ..._core.checks import check_choice
from .servers.meeting import Member, server_index

_ONCE_PUBLIC = """generate_role is_worker is_server is_first_worker worker_index worker_num server_index server_num
    get_trainer_endpoints get_pserver_endpoints""".split()


class Role:
    WORKER, SERVER, HETER_WORKER, ALL = range(1, 5)


class RoleMakerBase:
    def __init__(self, is_collective: bool = False, **kwargs: Any) -> None:
        self._is_collective = is_collective
        #: This process's place in a parameter-server job, once `_generate_role` has found one.
        self._member: Member | None = None

    def _generate_role(self) -> None:
        servers = [word for word in os.environ.get("PADDLE_PSERVERS_IP_PORT_LIST", "").split(",") if word]
        if self._is_collective or not servers:
            return
        role = os.environ.get("TRAINING_ROLE")
        check_choice(role, "TRAINING_ROLE", ("TRAINER", "PSERVER"))
        host, port = os.environ.get("POD_IP", ""), os.environ.get("PADDLE_PORT", "")
        index = server_index(servers, host, port) if role == "PSERVER" else ranks.rank()
        self._member = Member(servers, ranks.world_size(), role == "PSERVER", index)

    def _worker_index(self) -> int:
        return ranks.rank()

    def _worker_num(self) -> int:
        return self._member.workers if self._member else len(ranks.endpoints()) or ranks.world_size()

    def _is_first_worker(self) -> bool:
        return self._is_worker() and self._worker_index() == 0

    def _is_worker(self) -> bool:
        return not self._is_server()

    def _is_server(self) -> bool:
        return self._member is not None and self._member.is_server

    def _get_trainer_endpoints(self) -> list[str]:
        return ranks.endpoints()

    def _get_pserver_endpoints(self) -> list[str]:
        return self._member.servers if self._member else []

    def _server_num(self) -> int:
        return len(self._get_pserver_endpoints())

    def _server_index(self) -> int:
        return self._member.index if self._member else 0

    def __getattr__(self, name: str) -> Any:
        """In 1.x, these methods had no underscore."""
        if name in _ONCE_PUBLIC:
            return getattr(self, f"_{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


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
        check_choice(role, "role", (Role.WORKER, Role.SERVER) if server_endpoints else (Role.WORKER,))
        self._role, self._servers = role, list(server_endpoints)
        self._rank, self._endpoints = current_id, list(worker_endpoints)
        self._count = len(worker_endpoints) or worker_num or 1

    def _generate_role(self) -> None:
        if self._servers and not self._is_collective:
            self._member = Member(self._servers, self._count, self._role == Role.SERVER, self._rank)
        os.environ.update(PADDLE_TRAINER_ID=str(self._rank), PADDLE_TRAINERS_NUM=str(self._count))
        os.environ["PADDLE_TRAINER_ENDPOINTS"] = ",".join(self._endpoints)
