"""What `fleet.distributed_optimizer` gives in a parameter-server job."""

from collections.abc import Sequence
from typing import Any

from ...._core.errors import at_user_line
from ...._core.state import state
from ...._graph.program import Program
from ..strategy import DistributedStrategy
from .worker import current_worker

#: These choose how a server would update. Here each update is synchronous, and is the program's optimizer's.
SERVER_SWITCHES = ("a_sync", "adam_d2sum")


def _check(strategy: DistributedStrategy) -> None:
    refused = [name for name in strategy._switched_on() if name not in SERVER_SWITCHES]
    refused += [name for name in ("dump_fields", "dump_param") if strategy.trainer_desc_configs[name]]
    refused += ["use_ps_gpu"] * bool(strategy.a_sync_configs["use_ps_gpu"])
    refused += ["heter_worker_device_guard"] * (strategy.a_sync_configs["heter_worker_device_guard"] != "cpu")
    refused += ["dygraph mode"] * (not state.static)
    if refused:
        raise NotImplementedError(
            at_user_line(f"A parameter-server job does not support {', '.join(refused)}.")
        )


class SharedOptimizer:
    def __init__(self, optimizer: Any, strategy: DistributedStrategy) -> None:
        _check(strategy)
        self._inner = optimizer
        self.program: Program | None = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("apply_gradients", "apply_optimize"):  # Those would update alone.
            raise AttributeError(f"In a parameter-server job, the optimizer has no {name}. Use minimize.")
        return getattr(self._inner, name)

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
    ) -> Any:
        result = self._inner.minimize(loss, startup_program, parameter_list, no_grad_set)
        self.program = loss.block.program
        if worker := current_worker():
            worker.share(loss.block.program)
        return result
