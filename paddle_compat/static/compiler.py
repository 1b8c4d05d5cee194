"""CompiledProgram: a program with the passes that its BuildStrategy asks for, and perhaps with replicas."""

import copy
import os
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, ClassVar

from .._core.checks import check_type
from .._core.errors import at_user_line, nearest
from .._core.place import Place, gpu_count
from .._executor.executor import CACHE_SIZE, run_program
from .._executor.replicas import Replicas
from .._graph.dataflow import Dataflow
from .._graph.feeds import feed_values
from .._graph.operator import Operator
from .._graph.passes.data_parallel import all_reduce_gradients, scale_loss_gradient
from .._graph.program import Program
from .._graph.scope import Scope
from .._passes.applying import asked_by, rewrite
from .ir_graph import Graph

__all__ = ["BuildStrategy", "CompiledProgram", "ExecutionStrategy"]


class _Options:
    """A fixed set of fields, so that a misspelt one is an error."""

    _DEFAULTS: ClassVar[dict[str, Any]]

    def __init__(self) -> None:
        vars(self).update(self._DEFAULTS)

    def __getattr__(self, name: str) -> Any:
        message = f"{type(self).__name__} has no option {name!r}.{nearest(name, self._DEFAULTS)}"
        raise AttributeError(at_user_line(message))

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)
        vars(self)[name] = value


class ExecutionStrategy(_Options):
    """Tuning for Paddle's threads and memory. Only `num_iteration_per_run` could change a result."""

    _DEFAULTS = {
        "allow_op_delay": False,
        "num_iteration_per_drop_scope": 100,
        "num_iteration_per_run": 1,
        "num_threads": 0,
        "use_cuda": True,
        "_use_device": None,
        "_dry_run": False,
        "use_experimental_executor": True,
        "use_thread_barrier": False,
    }


class BuildStrategy(_Options):
    class ReduceStrategy(IntEnum):
        AllReduce = 0
        Reduce = 1
        _NoReduce = 2

    class GradientScaleStrategy(IntEnum):
        CoeffNumDevice = 0
        One = 1
        Customized = 2

    _ON = """enable_backward_optimizer_op_deps enable_inplace fuse_all_reduce_ops fuse_broadcast_ops
        fuse_bn_add_act_ops remove_unnecessary_lock"""
    _OFF = """allow_cuda_graph_capture async_mode build_cinn_pass cache_runtime_context enable_addto
        enable_auto_fusion enable_sequential_execution fix_op_run_order fuse_adamw fuse_all_optimizer_ops
        fuse_bn_act_ops fuse_elewise_add_act_ops fuse_gemm_epilogue fuse_relu_depthwise_conv fused_attention
        fused_feedforward is_distribution sequential_run sync_batch_norm use_hierarchical_allreduce"""
    _DEFAULTS = {
        **dict.fromkeys(_ON.split(), True),
        **dict.fromkeys(_OFF.split(), False),
        "debug_graphviz_path": "",
        "gradient_scale_strategy": GradientScaleStrategy.CoeffNumDevice,
        "hierarchical_allreduce_inter_nranks": 0,
        "memory_optimize": None,
        "mkldnn_enabled_op_types": frozenset(),
        "nccl_comm_num": 1,
        "num_trainers": 1,
        "reduce_strategy": ReduceStrategy.AllReduce,
        "trainer_id": 0,
        "trainers_endpoints": (),
    }


class CompiledProgram:
    def __init__(
        self, program_or_graph: Program | Graph, build_strategy: BuildStrategy | None = None
    ) -> None:
        if isinstance(program_or_graph, Graph):
            program_or_graph = program_or_graph.to_program()
        check_type(program_or_graph, "program_or_graph", Program)
        self._program, self._build_strategy = program_or_graph, build_strategy or BuildStrategy()
        self._exec_strategy = ExecutionStrategy()
        self._is_data_parallel = False
        self._loss_name: str | None = None
        self._places: Sequence[Any] | None = None
        self._share_vars_from: CompiledProgram | None = None
        self._scope: Scope | None = None
        #: The rewritten program, or its replicas, with the version that it was made from.
        self._built: tuple[int, Any] = (-1, None)
        self._cut_down: dict[Any, CompiledProgram] = {}

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: BuildStrategy | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        share_vars_from: "CompiledProgram | None" = None,
        places: Any = None,
    ) -> "CompiledProgram":
        """Split each batch over `places`: by default every GPU, or `CPU_NUM` replicas on a CPU."""
        assert not self._is_data_parallel, "with_data_parallel has already been called."
        block = self._program.global_block()
        if loss_name is not None:
            block.var(loss_name)
        elif any(op._is_backward_op() for op in block.ops):
            raise ValueError(at_user_line("A program with a backward pass needs loss_name."))
        self._is_data_parallel, self._loss_name, self._share_vars_from = True, loss_name, share_vars_from
        self._build_strategy = build_strategy or self._build_strategy
        self._exec_strategy = exec_strategy or self._exec_strategy
        self._places = places if places is None or isinstance(places, list | tuple) else [places]
        return self

    def _pruned(self, feed: Any, fetches: Sequence[str], ops: Sequence[Operator]) -> "CompiledProgram":
        """The same settings on a copy of the program that has only what the fetches and `ops` need."""
        named = feed[0] if isinstance(feed, list | tuple) else feed
        fed = tuple(key if isinstance(key, str) else key.name for key in named)
        key = (self._program._version, fed, tuple(fetches), tuple(op.id for op in ops))
        if key not in self._cut_down:
            if len(self._cut_down) >= CACHE_SIZE:
                self._cut_down.clear()
            needed = set(Dataflow(self._program.global_block().ops).needed_for(fetches, ops, fed))
            twin = self._cut_down[key] = copy.copy(self)
            twin._program = self._program._copy(lambda op: op in needed or op.block.idx != 0)
            twin._built, twin._cut_down = (-1, None), {}
        return self._cut_down[key]

    def _replica_count(self, place: Place) -> int:
        if not self._is_data_parallel:
            return 1
        if self._places is not None:
            return len(self._places)
        if place.is_gpu_place():
            return (
                len(list(filter(None, os.environ.get("FLAGS_selected_gpus", "").split(",")))) or gpu_count()
            )
        return int(os.environ.get("CPU_NUM", "1"))

    def _refuse_unsupported(self, count: int) -> None:
        build, run = self._build_strategy, self._exec_strategy
        refused = {
            "async_mode": build.async_mode,
            "num_trainers": build.num_trainers != 1,
            "sync_batch_norm": build.sync_batch_norm and count > 1,
            "gradient_scale_strategy": build.gradient_scale_strategy
            == build.GradientScaleStrategy.Customized,
            "reduce_strategy": build.reduce_strategy == build.ReduceStrategy._NoReduce and count > 1,
            "num_iteration_per_run": run.num_iteration_per_run != 1,
        }
        if names := [name for name, is_set in refused.items() if is_set]:
            raise NotImplementedError(
                at_user_line(f"CompiledProgram does not support this {', '.join(names)}.")
            )

    def _build(self, place: Place) -> Any:
        strategy, count = self._build_strategy, self._replica_count(place)
        self._refuse_unsupported(count)
        program = self._program.clone()
        block = program.global_block()
        if count > 1:
            if any(op.type.startswith("c_") for op in block.ops):
                raise NotImplementedError("with_data_parallel can't run a program that has collective ops.")
            pairs = [op.attrs.get("op_role_var", ()) for op in block.ops if op._is_backward_op()]
            all_reduce_gradients(block, [block.var(name) for pair in pairs for name in pair[1::2]])
            if strategy.gradient_scale_strategy == strategy.GradientScaleStrategy.CoeffNumDevice:
                scale_loss_gradient(block, 1 / count)
        rewrite(block, asked_by(strategy))
        trains = any(op._is_backward_op() for op in block.ops)
        return Replicas(program, count, trains) if self._is_data_parallel else program

    def _runner(
        self, place: Place, feed: Any, fetches: Sequence[str], scope: Scope, merged: bool
    ) -> list[Any]:
        if self._program._runner:
            return self._program._runner(place, feed, fetches, scope, merged)
        if self._built[0] != self._program._version:
            self._built = self._program._version, self._build(place)
        if self._exec_strategy._dry_run:
            if fetches:
                raise ValueError(at_user_line("With _dry_run no op runs, so nothing can be fetched."))
            return []
        if self._share_vars_from is not None:
            scope = self._share_vars_from._scope or scope
        self._scope, built = scope, self._built[1]
        if isinstance(built, Replicas):
            return built(place, feed, fetches, scope, merged)
        return run_program(
            built, feed_values(built.global_block(), feed, place.device), fetches, scope, place
        )
