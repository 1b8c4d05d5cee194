"""A strategy, applied to a static program around its optimizer's backward pass and update."""

import copy
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import product
from typing import Any

from ..._core.checks import check_choice
from ..._core.errors import at_user_line
from ..._graph.block import Block
from ..._graph.operator import OpRole
from ..._graph.passes.data_parallel import all_reduce_gradients, broadcast_parameters, scale_loss_gradient
from ..._graph.passes.quantization import Quantization
from ..._graph.passes.sharding import assign_owners, lend_parameters
from ..._graph.passes.tensor_parallel import use_ring_for_split_layers
from ..._graph.program import Program, default_startup_program, program_guard
from ..._passes.applying import asked_by, rewrite
from ..._passes.buckets import Buckets
from ...nn.clip import Pairs
from ...optimizer import SGD, Momentum
from . import meta_optimizers as meta
from .grid import Grid, is_sharded
from .local_sgd import average_adaptively, average_periodically
from .pipeline.schedule import PipelineRunner
from .pipeline.sections import Section, split, stage_count
from .split_update import agreeing
from .strategy import DistributedStrategy

_LOCAL = ("localsgd", "adaptive_localsgd")
_SUPPORTED = (
    *("amp", "qat", "recompute", "gradient_merge", "lamb", "lars", "fp16_allreduce", "sync_batch_norm"),
    *("pipeline", "sharding", "tensor_parallel", *_LOCAL),
)
_FOR_SERVERS = ("a_sync", "adam_d2sum", "is_fl_ps_mode", "is_with_coordinator")
#: Pure 16-bit amp is listed because averaging would miss the master weights, and the next update would undo it.
_CONFLICTS = [
    ("pipeline", "adaptive_localsgd"),
    ("pipeline", "sync_batch_norm"),
    *product(_LOCAL, ("sharding", "fp16_allreduce", "use_pure_fp16", "use_pure_bf16")),
]


class StaticOptimizer:
    def __init__(self, optimizer: Any, strategy: DistributedStrategy) -> None:
        self._inner, self._strategy = optimizer, copy.deepcopy(strategy)
        #: The optimizer that runs: the user's, in the wrappers of its strategies.
        self._active = optimizer

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._active, name)

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameter_list: Sequence[Any] | None = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], list[Any]]:
        strategy = self._strategy
        self._check_strategy()
        main, startup = loss.block.program, startup_program or default_startup_program()
        grid = self._grid = Grid(strategy, stage_count(main.global_block()) if strategy.pipeline else 1)
        self._is_local = (
            (strategy.localsgd or strategy.adaptive_localsgd)
            and grid.replicas > 1
            and meta.applies_to(self._inner, "localsgd", SGD, Momentum)
        )
        with program_guard(main, startup):
            self._rewrite_forward(main)
            self._wrap()
            pairs = self._active.backward(loss, startup, parameter_list, no_grad_set)
        steps = strategy.pipeline_configs["accumulate_steps"] if strategy.pipeline else 1
        if strategy.gradient_scale_configs["scale_strategy"] == "avg":
            replicas = 1 if self._is_local else grid.replicas * grid.shards
            scale_loss_gradient(main.global_block(), 1 / (steps * replicas))
        section = (
            split(main, startup, pairs, grid) if strategy.pipeline else Section(main, pairs, True, {}, [])
        )
        with program_guard(section.program, startup):
            updates = self._update(section, startup.global_block(), pairs, loss)
        if grid.splits_model:
            section.program._own_share = section.program
        if strategy.pipeline:
            main._own_share = section.program
            main._pipeline_opt = {"section_program": section.program}
            main._runner = PipelineRunner(section, grid, steps, strategy.pipeline_configs["schedule_mode"])
        return updates, pairs

    def _check_strategy(self) -> None:
        strategy = self._strategy
        if strategy.sharding and not is_sharded(strategy):
            warnings.warn("sharding is off: the job has one rank.", stacklevel=3)
            strategy.sharding = False
        chosen = strategy._switched_on()
        if refused := [name for name in chosen if name not in _SUPPORTED]:
            reason = " It is for parameter-server mode." * (refused[0] in _FOR_SERVERS)
            raise NotImplementedError(at_user_line(f"The strategy {refused[0]} is not supported.{reason}"))
        chosen += [name for name, value in strategy.amp_configs.items() if strategy.amp and value is True]
        for first, second in _CONFLICTS:
            if first in chosen and second in chosen:
                raise NotImplementedError(at_user_line(f"{first} can't be combined with {second}."))
        check_choice(strategy.gradient_scale_configs["scale_strategy"], "scale_strategy", ("avg", "sum"))
        if strategy.pipeline:
            config = strategy.pipeline_configs
            check_choice(config["schedule_mode"], "schedule_mode", ("1F1B", "F-then-B"))
            if config["accumulate_steps"] < 1:
                raise ValueError(f"accumulate_steps must be 1 or more, not {config['accumulate_steps']}.")
        if strategy.sharding:
            self._check_sharding(strategy.sharding_configs)

    def _check_sharding(self, config: dict[str, Any]) -> None:
        strategy = self._strategy
        if config["optimize_offload"]:
            raise NotImplementedError(at_user_line("sharding_configs does not support optimize_offload."))
        if config["segment_broadcast_MB"] <= 0:
            raise ValueError(
                f"segment_broadcast_MB must be more than 0, not {config['segment_broadcast_MB']}."
            )
        # As in Paddle, a pipeline's accumulate_steps takes the place of this.
        if config["gradient_merge_acc_step"] > 1 and not strategy.pipeline:
            if strategy.gradient_merge:
                raise ValueError(at_user_line("Set gradient_merge or gradient_merge_acc_step, not both."))
            strategy.gradient_merge = True
            strategy.gradient_merge_configs = {"k_steps": config["gradient_merge_acc_step"], "avg": True}

    def _rewrite_forward(self, main: Program) -> None:
        use_ring_for_split_layers(main, self._grid.part_ring)
        if self._strategy.qat:
            self._quantization().rewrite(main.global_block())
        for op in (op for op in main._all_ops() if op.type == "batch_norm"):
            op.type = "sync_batch_norm" if self._strategy.sync_batch_norm else op.type

    def _wrap(self) -> None:
        strategy, grid = self._strategy, self._grid
        if strategy.lamb:
            self._inner = meta.LambOptimizer.wrap(self._inner, strategy)
        if strategy.lars:
            self._inner = meta.LarsOptimizer.wrap(self._inner, strategy)
        self._active = self._inner
        if strategy.recompute:
            self._active = meta.RecomputeOptimizer.wrap(self._active, strategy)
        if strategy.amp:
            self._active = meta.AMPOptimizer.wrap(self._active, strategy)
            self._active._set_distributed(grid.replicas * grid.shards > 1 and not strategy.pipeline)
        if strategy.gradient_merge:
            self._active = meta.GradientMergeOptimizer.wrap(self._active, strategy)

    def _update(self, section: Section, startup: Block, everything: Pairs, loss: Any) -> list[Any]:
        """Sum this rank's gradients with the others', and update the parameters that it owns."""
        strategy, grid, block = self._strategy, self._grid, section.program.global_block()
        owners = assign_owners([p for p, _ in section.pairs], grid.shards) if grid.shards > 1 else {}
        for parameter in startup.all_parameters():  # Users and layers mark the main program's.
            parameter.is_distributed |= getattr(block.vars.get(parameter.name), "is_distributed", False)
        self._start_alike(startup, owners, section.shared)
        earlier = set(block.ops)
        pairs = self._reduced(block, section.pairs, owners)
        repeated = {name for name, stage in section.shared.items() if stage != grid.stage}
        repeated |= {p.name for p, _ in pairs if grid.part and not p.is_distributed}
        with (
            agreeing(self._active, everything, repeated, grid.model_ring)
            if grid.splits_model
            else nullcontext()
        ):
            updates = self._active.apply_gradients(pairs)
        trained = [parameter for parameter, _ in pairs]
        if self._is_local and strategy.localsgd:
            average_periodically(trained, grid.replica_ring, **strategy.localsgd_configs)
        elif self._is_local:
            rate = self._inner._global_learning_rate()
            average_adaptively(trained, grid.replica_ring, loss, rate, **strategy.adaptive_localsgd_configs)
        # A pipeline runs these once, on the sums of its micro-batches' gradients.
        for op in set(block.ops) - earlier if strategy.pipeline else ():
            op._set_attr("op_role", op.attrs["op_role"] | OpRole.Optimize)
        for each in section.program.blocks if strategy.gradient_merge else [block]:
            self._fuse(each)
        if owners:
            lend_parameters(
                block, owners, grid.shard_ring, strategy.sharding_configs["segment_broadcast_MB"] * 2**20
            )
        return updates

    def _start_alike(self, startup: Block, owners: dict[str, int], shared: dict[str, int]) -> None:
        """Give every copy of a parameter one first value, and keep none that another rank owns."""
        grid = self._grid
        broadcast_parameters(
            startup, (p for p in startup.all_parameters() if p.name in shared), grid.layers_ring
        )
        for parameter in startup.all_parameters():
            parameter.persistable &= owners.get(parameter.name, grid.shard) == grid.shard
        kept = [p for p in startup.all_parameters() if p.persistable]
        broadcast_parameters(startup, (p for p in kept if not p.is_distributed), grid.part_ring)
        copied = [p for p in kept if self._is_replicated(p)]
        broadcast_parameters(startup, (p for p in copied if p.name not in owners), grid.shard_ring)
        broadcast_parameters(startup, copied, grid.replica_ring)

    def _is_replicated(self, parameter: Any) -> bool:
        """Without tensor parallelism, `is_distributed` says that each replica has a parameter of its own."""
        return self._grid.parts > 1 or not parameter.is_distributed

    def _reduced(self, block: Block, pairs: Pairs, owners: dict[str, int]) -> Pairs:
        """This rank's pairs. Their gradients are sums over the job by the time that the update runs."""
        strategy, grid = self._strategy, self._grid

        def summed(block: Block, pairs: Pairs, ring_id: int, early: bool, roots: Any = None) -> Pairs:
            sent = [grad for parameter, grad in pairs if roots or self._is_replicated(parameter)]
            options = {"early": early, "in_fp16": strategy.fp16_allreduce, "roots": roots}
            sums = dict(zip((x.name for x in sent), all_reduce_gradients(block, sent, ring_id, **options)))
            return [(parameter, sums.get(grad.name, grad)) for parameter, grad in pairs]

        early = not strategy.pipeline
        with block.program._optimized_guard():
            if owners:
                pairs = summed(
                    block, pairs, grid.shard_ring, early, {g.name: owners[p.name] for p, g in pairs}
                )
                pairs = [(p, grad) for p, grad in pairs if owners[p.name] == grid.shard]
            if self._is_local or (grid.replicas == 1 and (owners or not strategy.fp16_allreduce)):
                return pairs
            if not strategy.gradient_merge:
                return summed(block, pairs, grid.replica_ring, early and not owners)
        self._active.reduce = lambda merged: summed(
            block.program.current_block(), merged, grid.replica_ring, False
        )
        return pairs

    def _fuse(self, block: Block) -> None:
        strategy = self._strategy
        passes = [each for each in asked_by(strategy.build_strategy) if not isinstance(each, Buckets)]
        buckets = Buckets(max_memory_size=strategy.fuse_grad_size_in_MB * 2**20)
        rewrite(block, [*passes, buckets] if strategy.fuse_all_reduce_ops else passes)

    def _quantization(self) -> Quantization:
        options = dict(self._strategy.qat_configs)
        if algo := options.pop("algo"):
            raise NotImplementedError(f"qat_configs does not support algo={algo!r}.")
        return Quantization(**options)

    def qat_init(self, place: Any, scope: Any = None, test_program: Program | None = None) -> None:
        """Make `test_program` round as training does, with the scales that training measures."""
        if not self._strategy.qat:
            raise ValueError(at_user_line("qat_init needs a strategy with qat = True."))
        if test_program is not None:
            block = test_program.global_block()
            rounding = [op for op in block.ops if op.type == "quantize_linear"]
            for op in rounding:
                op._set_attr("is_test", True)
            if not rounding:
                self._quantization().rewrite(block, for_test=True)
