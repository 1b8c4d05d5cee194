"""Optimizer: from a loss to gradients, and through clipping and weight decay to one update op a parameter."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import torch

from .. import _torch_private as private
from .._core.checks import check_type
from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._core.zero_gradients import restore_zeros, zero_gradients
from .._graph.backward import append_backward
from .._graph.program import Program, default_main_program, program_guard
from .._graph.storage import write_to
from .._graph.updating import in_place_of, updating
from .._ops import find_op, load_all, ops
from .._ops.updates import together
from .._ops.updates.packs import lay_side_by_side
from ..nn.clip import ClipGradBase, Pairs, append_gradient_clip_ops
from ..regularizer import L1Decay, L2Decay
from .accumulators import Accumulators
from .lr import LRScheduler
from .rates import Rates

__all__ = ["Optimizer"]

_NOTHING = nullcontext()


class Accumulator(NamedTuple):
    """A tensor that an optimizer keeps for each parameter."""

    #: Part of its key in a state dict.
    name: str
    first: float = 0.0
    #: It is one number, on the host, and not of the parameter's shape.
    scalar: bool = False
    #: There is one for all the parameters.
    shared: bool = False


def as_regularizer(weight_decay: Any) -> Any:
    return L2Decay(float(weight_decay)) if isinstance(weight_decay, int | float) else weight_decay


def check_fraction(**values: Any) -> None:
    for name, value in values.items():
        assert value is not None, f"{name} must be given."
        if not isinstance(value, Tensor) and not 0 <= value < 1:
            raise ValueError(f"{name} must be in [0, 1), not {value}.")


def check_not_negative(**values: Any) -> None:
    for name, value in values.items():
        if value is None or (isinstance(value, int | float) and value < 0):
            raise ValueError(f"{name} must be 0 or more, not {value}.")


_OWN_NAME, _FIRST = attrgetter("_name"), itemgetter(0)


def gradients_of(parameters: Iterable[Tensor]) -> Pairs:
    """Each trainable dygraph parameter that has a gradient, with that gradient."""
    restore_zeros()
    return [(p, wrap(grad)) for p in parameters if (t := p._t).requires_grad and (grad := t.grad) is not None]


def _decayed_together(pairs: Pairs, regularizers: list[Any]) -> Pairs | None:
    """The pairs with weight decay added by one call for each coefficient, or None if they need an op each."""
    rows = defaultdict(list)
    for i, regularizer in enumerate(regularizers):
        if regularizer is not None:
            if type(regularizer) not in (L1Decay, L2Decay) or type(regularizer._coeff) is not float:
                return None
            rows[type(regularizer), regularizer._coeff].append(i)
    decayed = list(pairs)
    for (kind, coeff), some in rows.items():
        weights, grads = ([pairs[i][side]._t for i in some] for side in (0, 1))
        if not together.are_plain(weights + grads):
            return None
        terms = weights if kind is L2Decay else [weight.sign() for weight in weights]
        for i, grad in zip(some, private.foreach_add(grads, terms, alpha=coeff)):
            decayed[i] = pairs[i][0], wrap(grad)
    return decayed


class Optimizer(Accumulators, Rates):
    """The base of the optimizers.

    A subclass names its op in `type`, and gives the op's state in `_state` and its attributes in `_attrs`
    and `_own_attrs`.
    One that computes its own update overrides `_create_accumulators` and `_append_optimize_op` instead.
    """

    type = ""
    #: A 16-bit parameter has float32 state even without a master weight.
    _wide_state = False
    #: Some accumulators have yet to be laid side by side, where one call can update them all.
    _has_new_state = False
    helper: Any = None

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if isinstance(parameters, Tensor | dict):
            raise TypeError("parameters must be a list of Tensors or of dicts, not a single one.")
        if parameters is None and not state.static and not self._finds_parameters():
            raise AttributeError(
                "An optimizer needs its parameters in dygraph mode, such as model.parameters()."
            )
        Rates.__init__(self, learning_rate)
        Accumulators.__init__(self, name)
        if grad_clip is not None:
            check_type(grad_clip, "grad_clip", ClipGradBase)
        self.regularization, self._grad_clip = as_regularizer(weight_decay), grad_clip
        self._default_dict = {"weight_decay": self.regularization, "grad_clip": grad_clip}
        #: The options that a parameter group may set. Each is held in a field named `_<option>`.
        self._options: dict[str, Any] = {}
        self._auxiliary_vars: dict[str, Any] = {}
        self._slots: dict[str, dict[str, Tensor]] = {}
        self._parameter_list: Any = None if parameters is None else list(parameters)
        self._param_groups: Any = self._parameter_list
        if self._parameter_list and isinstance(self._parameter_list[0], dict):
            self._param_groups = []
            for group in self._parameter_list:
                self._add_param_group(dict(group))
        self._dtype = next((param.dtype for param in self._parameters()), None)

    def _finds_parameters(self) -> bool:
        """Whether it can do without a list of parameters in dygraph mode."""
        return False

    # Parameter groups

    def _set_options(self, **options: Any) -> None:
        self._options |= options
        self._update_param_group({})

    def _add_param_group(self, param_group: dict[str, Any]) -> None:
        assert "params" in param_group, "A parameter group needs the key 'params'."
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("A group's parameters must be in a list, since a set has no order.")
        params: list[Any] = [given] if isinstance(given, Tensor) else list(given)
        if {id(p) for p in params} & {id(p) for p in self._parameters()}:
            raise ValueError("A parameter can be in one group only.")
        group = self._default_dict | param_group | {"params": params}
        for param in params:
            param.optimize_attr = {"learning_rate": group.get("learning_rate", 1.0)}
            self._decay_in_group(param, group["weight_decay"])
        self._param_groups.append(group)

    def _decay_in_group(self, param: Any, weight_decay: Any) -> None:
        param.regularizer = as_regularizer(weight_decay)

    def _update_param_group(self, parameters: Mapping[str, Any]) -> Any:
        """Take a group's options, and return its parameters."""
        for name, default in self._options.items():
            setattr(self, f"_{name}", parameters.get(name, default))
        return parameters.get("params")

    def _has_groups(self) -> bool:
        return bool(self._param_groups) and isinstance(self._param_groups[0], dict)

    def _parameters(self) -> list[Any]:
        if self._has_groups():
            return [param for group in self._param_groups for param in group["params"]]
        return self._param_groups or []

    # The update ops

    def _state(self) -> dict[str, Accumulator]:
        """The accumulators, by the op's input slot."""
        return {}

    def _attrs(self) -> dict[str, Any]:
        return {}

    def _own_attrs(self, param: Any) -> dict[str, Any]:
        """The attributes that differ between parameters."""
        return {}

    def _attrs_may_differ(self, pairs: Pairs) -> bool:
        return not self._keeps("_own_attrs")

    def _create_accumulators(self, block: Any, parameters: Any) -> None:
        static = state.static
        if not (static or self._multi_precision) and all(
            map(self._slots.__contains__, map(_OWN_NAME, parameters))
        ):
            return
        for param in parameters:
            owner = self._owner_of_state(param) if self._multi_precision else param
            if static or owner.name not in self._slots:
                with updating(param, None):
                    self._slots[owner.name] = self._new_slots(owner)
                self._has_new_state = True

    def _owner_of_state(self, param: Tensor) -> Tensor:
        master = self._master_of(param)
        return param if master is None else master

    def _new_slots(self, owner: Tensor) -> dict[str, Tensor]:
        narrow = self._is_dtype_fp16_or_bf16(owner.dtype)
        slots = {}
        for slot, (name, first, scalar, shared) in self._state().items():
            dtype = VarType.FP32 if narrow and (scalar or self._wide_state) else owner.dtype
            shape, device = ([1], "cpu") if scalar else (None, None)
            slots[slot] = self._add_accumulator(
                name, owner, dtype, first, shape, device=device, shared=shared
            )
        return slots

    def _inputs(self, pairs: Pairs) -> dict[str, list[Any]]:
        """For each of the op's slots, a tensor for each parameter."""
        params, grads = map(list, zip(*pairs))
        inputs = {"Param": params, "Grad": grads, "LearningRate": self._rates_for(pairs)}
        owners = params
        if self._master_of(params[0]) is not None:
            owners = inputs["MasterParam"] = list(map(self._owner_of_state, params))
        if (skip := self._skip_flag()) is not None:
            inputs["SkipUpdate"] = [skip]
        states = [self._slots[owner._name or owner.name] for owner in owners]
        return inputs | {slot: [own[slot] for own in states] for slot in states[0]}

    def _rates_for(self, pairs: Pairs) -> list[Tensor]:
        """Most parameters have no factor of their own."""
        if state.static or not self._keeps("_create_param_lr"):
            return list(map(self._create_param_lr, pairs))
        factors = [
            own.get("learning_rate", 1.0) if (own := getattr(param, "optimize_attr", None)) else 1.0
            for param, _ in pairs
        ]
        if {*map(type, factors)} == {float} and len({*factors}) == 1:
            return [self._create_param_lr(pairs[0])] * len(pairs)
        return list(map(self._create_param_lr, pairs))

    def _skip_flag(self) -> Tensor | None:
        """A program's update ops read the overflow flag. In dygraph mode they aren't called after an overflow."""
        return self._get_auxiliary_var("found_inf") if state.static else None

    def _batches(self, pairs: Pairs) -> Iterable[tuple[tuple[Any, ...], Pairs]]:
        """The pairs that can be updated together, each time after the attributes that they share."""
        if not (self._multi_precision or self._attrs_may_differ(pairs)):
            return [(tuple(self._own_attrs(pairs[0][0]).items()), pairs)]
        found = defaultdict(list)
        for pair in pairs:
            has_master = self._multi_precision and self._master_of(pair[0]) is not None
            found[(has_master, *self._own_attrs(pair[0]).items())].append(pair)
        return [(key[1:], batch) for key, batch in found.items()]

    def _update(self, pairs: Pairs) -> None:
        """Run or record the op. Several parameters take its form for lists, once for all that are alike."""
        for own_attrs, batch in self._batches(pairs):
            entry = find_op(self.type if len(batch) == 1 else self._type_for_lists())
            inputs, attrs = self._inputs(batch), self._attrs() | dict(own_attrs)
            if self._has_new_state and len(batch) > 1:
                for slot in self._slots[self._owner_of_state(batch[0][0]).name]:
                    lay_side_by_side([value._t for value in inputs[slot]])
            if "multi_precision" in entry.attrs:
                attrs["multi_precision"] = "MasterParam" in inputs
            given = [x if (x := inputs.get(s.name)) is None or s.many else x[0] for s in entry.inputs]
            getattr(ops, entry.type)(*given, **attrs)

    def _type_for_lists(self) -> str:
        """The op that updates many parameters at once, or "" if there is none."""
        table, merged = load_all(), f"merged_{self.type}"
        if merged in table:
            return merged
        return self.type if self.type in table and table[self.type].inputs[0].many else ""

    def _append_optimize_op(self, block: Any, param_and_grad: Any) -> Any:
        if not self.type:
            raise NotImplementedError("Optimizer is a base class. Use one such as SGD or AdamW.")
        if isinstance(param_and_grad, dict):
            param_and_grad = self._update_param_group(param_and_grad)
        self._update([param_and_grad])
        return block.ops[-1] if state.static else None

    def _keeps(self, method: str) -> bool:
        """Whether a method is this class's own, and so needn't be called for each parameter."""
        return getattr(getattr(self, method), "__func__", None) is getattr(Optimizer, method)

    def _updates_together(self, pairs: Pairs) -> bool:
        """Programs and operator statistics show an op for each parameter. One that is listed twice takes two turns."""
        if (
            state.static
            or state.observers
            or not (self._keeps("_append_optimize_op") and self._type_for_lists())
        ):
            return False
        return len({*map(id, map(_FIRST, pairs))}) == len(pairs) > 1

    def _update_all(self, block: Any, pairs: Pairs) -> None:
        if self._updates_together(pairs):
            self._update(pairs)
            self._has_new_state = False
            return
        for pair in pairs:
            with updating(*pair):
                self._append_optimize_op(block, pair)

    def _finish_update(self, block: Any, parameters_and_grads: Any) -> None:
        """Called after every parameter's update."""

    def _scale_state(self, value: Tensor, factor: Any) -> None:
        if (skip := self._skip_flag()) is None:
            write_to(value, ops.scale(value, scale=factor))
        else:
            ops.scale_unless_skipped(value, skip, scale=factor)

    def _set_auxiliary_var(self, key: str, val: Any) -> None:
        """`found_inf` is the flag on which the update is skipped."""
        self._auxiliary_vars[key] = val

    def _get_auxiliary_var(self, key: str) -> Any:
        return self._auxiliary_vars.get(key)

    # The update of all parameters

    def _create_optimization_pass(self, parameters_and_grads: Any, param_group_idx: int = 0) -> list[Any]:
        if isinstance(parameters_and_grads, dict):
            parameters_and_grads = self._update_param_group(parameters_and_grads)
        live = not state.static  # Then torch's flag is the quicker to ask.
        trained = [
            x for x in parameters_and_grads if (live and x[0]._t.requires_grad) or not x[0].stop_gradient
        ]
        pairs = [pair for pair in trained if pair[1] is not None]
        block = default_main_program().current_block()
        start = len(block.ops)
        self._create_accumulators(block, [p for p, _ in trained])
        self._create_global_learning_rate()
        if not state.static and self._get_auxiliary_var("found_inf"):
            return []
        self._update_all(block, pairs)
        self._finish_update(block, pairs)
        return block.ops[start:]

    def _regularizer_of(self, param: Any, regularization: Any) -> Any:
        return getattr(param, "regularizer", None) or regularization

    def _create_regularization_of_grad(self, param: Any, grad: Any, regularization: Any = None) -> Any:
        regularizer = self._regularizer_of(param, regularization)
        if grad is None or regularizer is None:
            return grad
        with updating(param, grad):
            weight = param
            if param.dtype is not grad.dtype:
                master = self._master_of(param)
                weight = ops.cast(param, out_dtype=grad.dtype) if master is None else master
            term = regularizer(weight, grad, default_main_program().current_block())
            return in_place_of(grad, ops.sum([grad, term]))

    def append_regularization_ops(
        self, parameters_and_grads: Sequence[Any], regularization: Any = None
    ) -> Pairs:
        """The pairs with weight decay added to the gradients. A parameter's own regularizer wins."""
        pairs = list(parameters_and_grads)
        if not state.detour and self._keeps("_create_regularization_of_grad"):
            if not any(getattr(p, "regularizer", None) for p, _ in pairs):
                if not pairs or self._regularizer_of(pairs[0][0], regularization) is None:
                    return pairs
            regularizers = [None if g is None else self._regularizer_of(p, regularization) for p, g in pairs]
            if decayed := _decayed_together(pairs, regularizers):
                return decayed
        return [(p, self._create_regularization_of_grad(p, g, regularization)) for p, g in pairs]

    def _apply_to_group(self, pairs: Pairs, clip: Any, regularization: Any) -> list[Any]:
        if clip is not None:
            pairs = clip(pairs)
        elif state.static:
            pairs = append_gradient_clip_ops(pairs)
        return self._create_optimization_pass(self.append_regularization_ops(pairs, regularization))

    def apply_gradients(self, params_grads: Sequence[Any]) -> list[Any]:
        """Clip, add weight decay and update. In static mode, returns the update ops."""
        pairs = sorted(params_grads, key=lambda pair: pair[0].name) if state.static else list(params_grads)
        with (
            torch.set_grad_enabled(False),
            state.changed(cast_inputs=None) if state.cast_inputs else _NOTHING,
        ):
            if not self._has_groups():
                return self._apply_to_group(pairs, self._grad_clip, self.regularization)
            made = []
            for group in self._param_groups:
                names = {param.name for param in self._update_param_group(group)}
                own = [pair for pair in pairs if pair[0].name in names]
                made += self._apply_to_group(own, group.get("grad_clip"), self.regularization)
            return made

    def _apply_optimize(
        self, loss: Any, startup_program: Program | None, params_grads: Any, param_group_idx: int = 0
    ) -> list[Any]:
        if isinstance(params_grads, dict):
            params_grads = params_grads["params"]
        if not state.static or loss is None:
            return self.apply_gradients(params_grads)
        with program_guard(loss.block.program, startup_program):
            return self.apply_gradients(params_grads)

    def apply_optimize(self, loss: Any, startup_program: Program | None, params_grads: Any) -> list[Any]:
        """The second half of `minimize`: `apply_gradients` in the loss's program."""
        return self._apply_optimize(loss, startup_program, params_grads)

    def backward(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameters: Sequence[Any] | None = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Pairs:
        """The first half of `minimize`: pairs of a parameter and its gradient.

        In static mode it adds the gradient ops. In dygraph mode `loss.backward()` must have been called.
        """
        chosen = parameters or self._parameters() or None
        self._dtype = self._dtype or loss.dtype
        if not state.static:
            return gradients_of(chosen or ())
        assert all(size == 1 for size in loss.shape), f"The loss must be one number, not {list(loss.shape)}."
        with program_guard(loss.block.program, startup_program):
            return append_backward(loss, chosen, no_grad_set, *([callbacks] if callbacks else []))

    def minimize(
        self,
        loss: Any,
        startup_program: Program | None = None,
        parameters: Sequence[Any] | None = None,
        no_grad_set: Any = None,
    ) -> tuple[list[Any], Pairs]:
        assert isinstance(loss, Tensor), f"The loss must be a Tensor, not {type(loss).__name__}."
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        return self._apply_optimize(loss, startup_program, pairs), pairs

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters from their gradients."""
        assert not state.static, "step works in dygraph mode only. A static program uses minimize."
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        self._apply_optimize(None, None, gradients_of(self._parameters()))
        return loss

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Zero the gradients, or drop them. A parameter with no gradient is left out of the next step."""
        assert not state.static, "clear_grad works in dygraph mode only."
        if not set_to_zero:
            restore_zeros()
        kept = []
        for param in self._parameters():
            if (value := param._t).requires_grad and (grad := value.grad) is not None:
                if not set_to_zero or grad.is_sparse:
                    value.grad = None
                elif grad.requires_grad:
                    value.grad = torch.zeros_like(grad)
                else:
                    kept.append(value)
        grad = None  # A gradient that is still held can't be dropped.
        zero_gradients(kept)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_grad(not set_to_none)

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        self.clear_grad(set_to_zero)

    def state_dict(self) -> dict[str, Any]:
        """The accumulators by name, with `master_weights` and `LR_Scheduler` if there are any."""
        saved = self._saved_tensors()
        if isinstance(self._learning_rate, LRScheduler):
            saved["LR_Scheduler"] = self._learning_rate.state_dict()
        return saved

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        assert not state.static, "set_state_dict works in dygraph mode only. Use paddle.static.load."
        if isinstance(self._learning_rate, LRScheduler):
            self._learning_rate.set_state_dict(state_dict["LR_Scheduler"])
        self._restore_tensors({k: v for k, v in state_dict.items() if k != "LR_Scheduler"})

    load_state_dict = set_state_dict
