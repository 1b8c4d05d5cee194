"""How a Model runs one batch: directly in dygraph mode, or through three programs in static mode."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from .. import distributed, static, tensor
from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.scope import LoDTensor, Scope, global_scope

if TYPE_CHECKING:
    from .model import Model

CAST_OPTIONS = ("custom_white_list", "custom_black_list", "custom_black_varnames", "dtype")
SCALER_OPTIONS = (
    "init_loss_scaling",
    "incr_ratio",
    "decr_ratio",
    "incr_every_n_steps",
    "decr_every_n_nan_or_inf",
    "use_dynamic_loss_scaling",
)


class Results(NamedTuple):
    """Arrays: the network's outputs when predicting, or else the losses and what each metric computed."""

    outputs: list[np.ndarray]
    losses: list[np.ndarray]
    measured: list[list[np.ndarray]]


def to_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _picked(options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def _scored(model: "Model", outputs: list[Any], labels: list[Any]) -> tuple[list[Any], list[list[Any]]]:
    losses = to_list(model._loss(*outputs, *labels)) if model._loss else []
    return losses, [to_list(metric.compute(*outputs, *labels)) for metric in model._metrics]


def _arrays(values: list[Any]) -> list[np.ndarray]:
    """NumPy has no bfloat16, and its bits would be taken for numbers."""
    return [np.array(x.astype("float32") if getattr(x, "dtype", None) is VarType.BF16 else x) for x in values]


class EagerRunner:
    def __init__(self, model: "Model") -> None:
        self.model = model
        self.scaler: Any = None
        self._cast: Any = contextlib.nullcontext
        self._parallel: Any = None
        if distributed.get_world_size() > 1:
            distributed.init_parallel_env()

    def _trained_network(self) -> Any:
        if self._parallel is None and distributed.get_world_size() > 1:
            self._parallel = distributed.DataParallel(self.model.network)
        return self.model.network if self._parallel is None else self._parallel

    def prepare(self, level: str, options: dict[str, Any]) -> None:
        self.scaler, self._cast = None, contextlib.nullcontext
        if level == "O0":
            return
        from .. import amp

        if level == "O2" and self.model._place.is_gpu_place():
            amp.decorate(self.model.network, self.model._optimizer, level, **_picked(options, ["dtype"]))
        self.scaler = amp.GradScaler(**_picked(options, SCALER_OPTIONS))
        self._cast = lambda: amp.auto_cast(level=level, **_picked(options, CAST_OPTIONS))

    def run(self, mode: str, inputs: list[Any], labels: list[Any], update: bool) -> Results:
        model, training = self.model, mode == "train"
        inputs, labels = (
            [x if isinstance(x, Tensor) else tensor.to_tensor(x) for x in xs] for xs in (inputs, labels)
        )
        model.network.train() if training else model.network.eval()
        network = self._trained_network() if training else model.network
        with torch.set_grad_enabled(training):
            with self._cast() if training else contextlib.nullcontext():
                outputs = to_list(network(*inputs))
            if mode == "predict":
                return Results([np.array(x) for x in outputs], [], [])
            losses, measured = _scored(model, outputs, labels)
            if training:
                self._descend(tensor.add_n(losses), update)
        return Results([], _arrays(losses), [_arrays(values) for values in measured])

    def _descend(self, loss: Tensor, update: bool) -> None:
        loss = loss if self.scaler is None else self.scaler.scale(loss)
        loss.backward()
        if update:
            if self.scaler is None:
                self.model._optimizer.minimize(loss)
            else:
                self.scaler.minimize(self.model._optimizer, loss)
            self.model.network.clear_gradients()

    def parameter_state(self) -> dict[str, Any]:
        return self.model.network.state_dict()

    def optimizer_state(self) -> dict[str, Any]:
        return self.model._optimizer.state_dict() if self.model._optimizer else {}

    def set_value(self, target: Tensor, value: np.ndarray) -> None:
        target.set_value(value)

    def set_optimizer_state(self, saved: dict[str, Any]) -> None:
        self.model._optimizer.set_state_dict(saved)

    def export(self, path: str) -> None:
        from .. import jit

        specs = self.model._inputs or self.model._seen_inputs
        if not specs:
            raise RuntimeError("To export a model, give Model its inputs, or run one batch through it first.")
        specs = [static.InputSpec(spec.shape, spec.dtype, spec.name) for spec in specs]
        jit.save(self.model.network, path, input_spec=specs)


class _Plan(NamedTuple):
    program: Any
    inputs: list[Any]
    labels: list[Any]
    fetches: list[list[Any]]


class ProgramRunner:
    scaler = None

    def __init__(self, model: "Model") -> None:
        if distributed.get_world_size() > 1:
            raise NotImplementedError("On several ranks, Model needs dygraph mode. For programs, use fleet.")
        self.model = model
        self._main, self._startup = static.default_main_program(), static.default_startup_program()
        self._plans: dict[str, _Plan] = {}

    def prepare(self, level: str, options: dict[str, Any]) -> None:
        optimizer = self.model._optimizer
        if optimizer and level != "O0":
            lists = static.amp.AutoMixedPrecisionLists(**_picked(options, CAST_OPTIONS))
            tuning = _picked(options, (*SCALER_OPTIONS, "use_fp16_guard"))
            optimizer = static.amp.decorate(optimizer, lists, use_pure_fp16=level == "O2", **tuning)
        self._executor = static.Executor(self.model._place)
        self._plans = {mode: self._build(mode, optimizer) for mode in ("train", "eval", "predict")}
        self._initialize()
        if optimizer and level == "O2":
            optimizer.amp_init(self.model._place)

    def _build(self, mode: str, optimizer: Any) -> _Plan:
        program = self._main.clone()
        while mode != "train" and program.global_block().ops:  # Such as a schedule's counter.
            program.global_block()._remove_op(0)
        self.model.network.train() if mode == "train" else self.model.network.eval()
        with static.program_guard(program, self._startup):
            specs = (self.model._inputs, [] if mode == "predict" else self.model._labels)
            inputs, labels = ([static.data(x.name, x.shape, x.dtype) for x in group] for group in specs)
            fetches = [outputs := to_list(self.model.network(*inputs))]
            if mode != "predict":
                losses, measured = _scored(self.model, outputs, labels)
                fetches = [losses, *measured]
                if mode == "train" and optimizer:
                    optimizer.minimize(tensor.add_n(losses))
        return _Plan(program if mode == "train" else program.clone(for_test=True), inputs, labels, fetches)

    def _initialize(self) -> None:
        """Run the startup program, but keep the values that were loaded or trained before."""
        fresh, scope = Scope(), global_scope()
        self._executor.run(self._startup, scope=fresh)
        for name in fresh.local_var_names():
            if scope.load(name) is None:
                scope.store(name, fresh.load(name))

    def _plan(self, mode: str) -> _Plan:
        if mode not in self._plans:
            raise RuntimeError("The model isn't ready. Call prepare() first.")
        return self._plans[mode]

    def run(self, mode: str, inputs: list[Any], labels: list[Any], update: bool) -> Results:
        if not update:
            raise NotImplementedError("update=False and accumulate_grad_batches need dygraph mode.")
        plan = self._plan(mode)
        if len(inputs) != len(plan.inputs):
            raise ValueError(f"The model takes {len(plan.inputs)} inputs, not {len(inputs)}.")
        pairs = [*zip(plan.inputs, inputs), *zip(plan.labels, labels)]
        feed = {variable.name: value for variable, value in pairs if value is not None}
        values = iter(self._executor.run(plan.program, feed, [x for group in plan.fetches for x in group]))
        first, *others = ([next(values) for _ in group] for group in plan.fetches)
        return Results(first, [], []) if mode == "predict" else Results([], first, others)

    def parameter_state(self) -> dict[str, Any]:
        return {
            key: LoDTensor(global_scope().load(x.name)) for key, x in self.model.network.state_dict().items()
        }

    def _optimizer_names(self) -> list[str]:
        own = {x.name for x in self.model.network.state_dict().values()}
        kept = [
            x.name for x in self._plan("train").program.list_vars() if x.persistable and x.name not in own
        ]
        return [name for name in kept if global_scope().load(name) is not None]

    def optimizer_state(self) -> dict[str, Any]:
        names = self._optimizer_names() if self.model._optimizer else []
        return {name: LoDTensor(global_scope().load(name)) for name in names}

    def set_value(self, target: Any, value: np.ndarray) -> None:
        global_scope().var(getattr(target, "name", target)).get_tensor().set(value)

    def set_optimizer_state(self, saved: dict[str, Any]) -> None:
        for name in self._optimizer_names():
            if name in saved:
                self.set_value(name, saved[name])
            elif not name.startswith("learning_rate"):
                raise ValueError(
                    f"The optimizer's file lacks {name!r}. To do without it, set reset_optimizer."
                )

    def export(self, path: str) -> None:
        plan = self._plan("predict")
        with state.changed(static=True):
            static.save_inference_model(
                path, plan.inputs, plan.fetches[0], self._executor, program=plan.program
            )
