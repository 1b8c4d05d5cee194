"""A strategy, applied to a static program around its optimizer's backward pass and update."""

import copy
from collections.abc import Sequence
from typing import Any

from ..._core import ranks
from ..._core.checks import check_choice
from ..._core.dtype import VarType
from ..._core.errors import at_user_line
from ..._graph.block import Block
from ..._graph.operator import OpRole
from ..._graph.passes.batching import fuse_all_reduce, fuse_optimizer_ops
from ..._graph.passes.data_parallel import (
    all_reduce_gradients,
    broadcast_parameters,
    scale_loss_gradient,
    sum_over_replicas,
)
from ..._graph.passes.gemm_epilogue import fuse_gemm_epilogue
from ..._graph.passes.quantization import Quantization
from ..._graph.program import Program, default_startup_program, program_guard
from ..._ops import ops
from ...nn.clip import ClipGradByGlobalNorm
from ...optimizer import SGD, Momentum
from . import meta_optimizers as meta
from .local_sgd import average_adaptively, average_periodically
from .pipeline.schedule import PipelineRunner
from .pipeline.sections import Layout, split
from .strategy import DistributedStrategy

_NOT_WITH_PIPELINE = ("gradient_merge", "fp16_allreduce", "localsgd", "adaptive_localsgd")
_SUPPORTED = ("amp", "qat", "pipeline", "recompute", "lamb", "lars", *_NOT_WITH_PIPELINE)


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
        block, world = main.global_block(), ranks.world_size()
        is_local = (
            (strategy.localsgd or strategy.adaptive_localsgd)
            and world > 1
            and meta.applies_to(self._inner, "localsgd", SGD, Momentum)
        )
        with program_guard(main, startup):
            if strategy.qat:
                self._quantization().rewrite(block)
            self._wrap()
            pairs = self._active.backward(loss, startup, parameter_list, no_grad_set)
            if strategy.pipeline:
                return self._pipeline(main, startup, pairs), pairs
            if world > 1:
                broadcast_parameters(startup.global_block())
            updates = self._active.apply_gradients(pairs if is_local else self._synchronized(block, pairs))
            trained = [parameter for parameter, _ in pairs]
            if is_local and strategy.localsgd:
                average_periodically(trained, **strategy.localsgd_configs)
            elif is_local:
                rate = self._inner._global_learning_rate()
                average_adaptively(trained, loss, rate, **strategy.adaptive_localsgd_configs)
            for each in main.blocks if strategy.gradient_merge else [block]:
                self._fuse(each)
            return updates, pairs

    def _check_strategy(self) -> None:
        chosen = self._strategy._switched_on()
        if refused := [name for name in chosen if name not in _SUPPORTED]:
            raise NotImplementedError(at_user_line(f"The strategy {', '.join(refused)} is not supported."))
        if "pipeline" in chosen and (refused := [name for name in chosen if name in _NOT_WITH_PIPELINE]):
            raise NotImplementedError(at_user_line(f"pipeline can't be combined with {', '.join(refused)}."))
        if {"localsgd", "adaptive_localsgd"}.intersection(chosen):
            # Averaging would miss the master weights, and the next update would undo it.
            is_pure = "amp" in chosen and any(
                self._strategy.amp_configs[f"use_pure_{x}16"] for x in ("fp", "bf")
            )
            if is_pure or "fp16_allreduce" in chosen:
                raise NotImplementedError(
                    "localsgd can't be combined with fp16_allreduce or pure 16-bit amp."
                )

    def _wrap(self) -> None:
        strategy = self._strategy
        if strategy.lamb:
            self._inner = meta.LambOptimizer.wrap(self._inner, strategy)
        if strategy.lars:
            self._inner = meta.LarsOptimizer.wrap(self._inner, strategy)
        self._active = self._inner
        if strategy.recompute:
            self._active = meta.RecomputeOptimizer.wrap(self._active, strategy)
        if strategy.amp:
            self._active = meta.AMPOptimizer.wrap(self._active, strategy)
            self._active._set_distributed(ranks.world_size() > 1 and not strategy.pipeline)
        if strategy.gradient_merge:
            self._active = meta.GradientMergeOptimizer.wrap(self._active, strategy)

    def _synchronized(self, block: Block, pairs: list[Any]) -> list[Any]:
        """The gradients to update with. They are averaged over the replicas by the time that happens."""
        self._average(block, ranks.world_size())
        if self._strategy.gradient_merge:
            self._active.reduce = lambda merged: self._summed(block.program.current_block(), merged)
        elif self._strategy.fp16_allreduce:
            with block.program._backward_role_guard():
                return self._summed(block, pairs)
        elif ranks.world_size() > 1:
            all_reduce_gradients(block, [grad for _, grad in pairs])
        return pairs

    def _summed(self, block: Block, pairs: list[Any]) -> list[Any]:
        grads = sum_over_replicas(block, [grad for _, grad in pairs], self._strategy.fp16_allreduce)
        return [(parameter, grad) for (parameter, _), grad in zip(pairs, grads)]

    def _average(self, block: Block, count: int) -> None:
        scaling = self._strategy.gradient_scale_configs["scale_strategy"]
        check_choice(scaling, "scale_strategy", ("avg", "sum"))
        scale_loss_gradient(block, 1 / count if scaling == "avg" else 1)

    def _fuse(self, block: Block) -> None:
        strategy = self._strategy
        if strategy.build_strategy.fuse_gemm_epilogue:
            fuse_gemm_epilogue(block)
        if strategy.fuse_all_reduce_ops:
            fuse_all_reduce(block, strategy.fuse_grad_size_in_MB * 2**20)
        if strategy.build_strategy.fuse_all_optimizer_ops:
            fuse_optimizer_ops(block)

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

    def _pipeline(self, main: Program, startup: Program, pairs: list[Any]) -> list[Any]:
        config = self._strategy.pipeline_configs
        check_choice(config["schedule_mode"], "schedule_mode", ("1F1B", "F-then-B"))
        if config["accumulate_steps"] < 1:
            raise ValueError(f"accumulate_steps must be 1 or more, not {config['accumulate_steps']}.")
        layout = Layout(main.global_block())
        self._average(main.global_block(), config["accumulate_steps"] * layout.replicas)
        section = split(main, startup, pairs, layout)
        block = section.program.global_block()
        last = block.ops[-1]
        with program_guard(section.program, startup):
            if layout.replicas > 1:
                broadcast_parameters(startup.global_block(), layout.replica_ring)
                with section.program._optimized_guard():
                    for _, grad in section.pairs:
                        block.append_op(
                            "c_allreduce_sum", {"X": grad}, {"Out": grad}, {"ring_id": layout.replica_ring}
                        )
            updates = self._update_stage(section, layout)
        for op in block.ops[block.ops.index(last) + 1 :]:
            op._set_attr("op_role", op.attrs["op_role"] | OpRole.Optimize)
        self._fuse(block)
        main._pipeline_opt = {"section_program": section.program}  # type: ignore[attr-defined]
        main._runner = PipelineRunner(section, layout, config["accumulate_steps"], config["schedule_mode"])
        return updates

    def _update_stage(self, section: Any, layout: Layout) -> list[Any]:
        """Update this stage's parameters. The overflow flag and the global norm span all stages."""
        ring, clip = layout.stage_ring, self._inner._grad_clip
        is_global = isinstance(clip, ClipGradByGlobalNorm)
        if (is_global or self._strategy.amp) and section.has_idle_stage:
            raise NotImplementedError("With amp or ClipGradByGlobalNorm, every stage must have a parameter.")
        if is_global and section.shares_parameters:
            raise NotImplementedError("ClipGradByGlobalNorm does not support a parameter that stages share.")
        if is_global and "_grad_clip" not in vars(self._inner):
            raise NotImplementedError(
                "With ClipGradByGlobalNorm, a pipeline needs an optimizer that isn't wrapped."
            )
        if self._strategy.amp:
            self._active.reduce_found_inf = lambda found: ops.cast(
                ops.c_allreduce_max(ops.cast(found, out_dtype=VarType.INT32), ring_id=ring),
                out_dtype=VarType.BOOL,
            )
        if is_global:
            self._inner._grad_clip = copy.copy(clip)
            self._inner._grad_clip._total = lambda squares: ops.c_allreduce_sum(
                ops.sum(squares), ring_id=ring
            )
        try:
            return self._active.apply_gradients(section.pairs) if section.pairs else []
        finally:
            self._inner._grad_clip = clip
