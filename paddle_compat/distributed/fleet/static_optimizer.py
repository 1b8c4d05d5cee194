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
from ..._graph.passes.data_parallel import all_reduce_gradients, broadcast_parameters, scale_loss_gradient
from ..._graph.passes.gemm_epilogue import fuse_gemm_epilogue
from ..._graph.passes.quantization import Quantization
from ..._graph.program import Program, default_startup_program, program_guard
from ..._ops import ops
from ...nn.clip import ClipGradByGlobalNorm
from .pipeline.schedule import PipelineRunner
from .pipeline.sections import Layout, split
from .strategy import DistributedStrategy

_SUPPORTED = ("amp", "qat", "pipeline")


class StaticOptimizer:
    def __init__(self, optimizer: Any, strategy: DistributedStrategy) -> None:
        self._inner, self._strategy = optimizer, copy.deepcopy(strategy)
        #: The optimizer that runs: the user's, or its AMP form.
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
        if refused := [name for name in strategy._switched_on() if name not in _SUPPORTED]:
            raise NotImplementedError(at_user_line(f"The strategy {', '.join(refused)} is not supported."))
        main, startup = loss.block.program, startup_program or default_startup_program()
        with program_guard(main, startup):
            if strategy.qat:
                self._quantization().rewrite(main.global_block())
            self._active = self._with_amp() if strategy.amp else self._inner
            pairs = self._active.backward(loss, startup, parameter_list, no_grad_set)
            if strategy.pipeline:
                return self._pipeline(main, startup, pairs), pairs
            if ranks.world_size() > 1:
                self._average(main.global_block(), ranks.world_size())
                all_reduce_gradients(main.global_block(), [grad for _, grad in pairs])
                broadcast_parameters(startup.global_block())
            updates = self._active.apply_gradients(pairs)
            self._fuse(main.global_block())
            return updates, pairs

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

    def _with_amp(self) -> Any:
        from ...static import amp

        options = dict(self._strategy.amp_configs)
        lists: list[Any] = [
            set(options.pop(f"custom_{name}")) for name in ("white_list", "black_list", "black_varnames")
        ]
        return amp.decorate(self._inner, amp.AutoMixedPrecisionLists(*lists), **options)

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
