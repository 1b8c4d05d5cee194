"""Writing a Program as the ProgramDesc that the Paddle release of the current API level reads."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from .._core.dtype import VarType
from .._core.level import levels_before
from .._core.op_table import Op
from .._core.parameter import Trainable
from .._core.state import state
from .._graph.block import Block
from .._graph.dataflow import is_derived_grad
from .._graph.operator import AttrType, Operator
from .._graph.program import Program
from .._graph.sub_blocks import outer_names
from .._graph.variable import EMPTY, Variable
from .._ops import load_all
from .attributes import kind_of, write_attr
from .derivatives import FORWARD_POSITION
from .interfaces import Interface, interface
from .lowering import lowered
from .respelling import is_dispensable, respell
from .schema import program_message
from .unset_values import may_be_unset

OWN_OPS_SWITCH = "PADDLE_COMPAT_SAVE_OWN_OPS"
_LABELS = {
    "op_role": AttrType.INT,
    "op_role_var": AttrType.STRINGS,
    "op_namescope": AttrType.STRING,
    "op_device": AttrType.STRING,
}
#: What quantization notes on an op for deployment libraries. No op declares these.
_QUANTIZATION_NOTE = re.compile(
    r"quantization_type|with_quant_attr|skip_quant|(activation|quantize_weight)_bits|out_(min|max|threshold)"
    r"|\w+\d_threshold|.+(_quant_scale|\.min|\.max)"
)


def serialize(program: Program, strict: bool = False) -> bytes:
    """What Paddle has no op for is an error if `strict`. Otherwise it is written in a form that only we read."""
    writer = _Writer(program, strict)
    message = writer.message()
    if writer.problems and strict and (older := _for_fluid_release(program, writer.problems)):
        return older
    if writer.problems:
        listed = "; ".join(
            f"{type} ({', '.join(sorted(why))})" for type, why in sorted(writer.problems.items())
        )
        text = f"Paddle {state.level.name} couldn't run this program, because of these ops: {listed}."
        if writer.is_lossy and strict:
            raise NotImplementedError(f"{text} A file can't hold Python objects.")
        if strict and os.environ.get(OWN_OPS_SWITCH) != "1":
            raise NotImplementedError(
                f"{text} Set {OWN_OPS_SWITCH}=1 to save a model that only paddle_compat loads."
            )
        warnings.warn(text, stacklevel=3)
    return message.SerializeToString(deterministic=True)


def release_number() -> int:
    """How a file names the release of the API level."""
    major, minor, patch = map(int, state.level.version.split("."))
    return (major * 1000 + minor) * 1000 + patch


def _for_fluid_release(program: Program, refused: Collection[str]) -> bytes | None:
    """`fluid` works at every level, so a program may have ops that Paddle dropped. It is for a release with them."""
    for level in levels_before(state.level):
        if level.has_fluid_ops and all(interface(type, level.name) for type in refused):
            with state.changed(level=level):
                writer = _Writer(program, True)
                message = writer.message()
            if not writer.problems:
                warnings.warn(
                    f"Paddle {state.level.name} can't run this model's {', '.join(sorted(refused))}, "
                    f"so it is saved for Paddle {level.name}.",
                    stacklevel=4,
                )
                return message.SerializeToString(deterministic=True)
    return None


def is_users(entry: Op | None) -> bool:
    """An op from `register_op` stands for a custom op that Paddle will have been given too."""
    return entry is None or not getattr(entry.fn, "__module__", "").startswith("paddle_compat.")


class _Writer:
    def __init__(self, program: Program, is_model: bool) -> None:
        self.program, self.release, self.is_model = lowered(program, is_model), state.level.name, is_model
        self.problems: dict[str, set[str]] = defaultdict(set)
        #: Some attribute couldn't be written at all.
        self.is_lossy = False
        self.by_id = {op.id: op for op in self.program._all_ops()}
        self.unsure = may_be_unset(self.program)

    def message(self) -> Any:
        message = program_message()()
        message.release.version = release_number()
        for block in self.program.blocks:
            written = message.blocks.add(idx=block.idx, parent_idx=block.parent_idx)
            for position, op in enumerate(block.ops):
                self._write_op(written.ops.add(type=op.type), op, position)
            for name in sorted(block.vars):
                _write_variable(written.vars.add(), block.vars[name])
        for type in sorted({op.type for op in self.by_id.values()}):
            if (expected := interface(type, self.release)) and expected.version:
                message.op_versions.pairs.add(type=type).number.version = expected.version
        return message

    def _write_op(self, message: Any, op: Operator, position: int) -> None:
        type = op.type.removesuffix("_grad") if is_derived_grad(op) else op.type
        entry, expected = load_all().get(type), interface(type, self.release)
        if expected is None and not is_users(entry):
            self.problems[op.type].add("no such op")
        forward, link = self.by_id.get(op.forward_id or -1), {}
        if self.is_model and forward and (why := _why_not_paddles(forward, expected)):
            self.problems[op.type].add(why)
            link = {FORWARD_POSITION: (AttrType.INT, forward.idx)}
        if type == op.type and expected:
            self._fit_slots(op, entry, expected, position)
        elif forward and not link:  # Paddle's grad ops also read forward results.
            op.inputs = forward.outputs | {
                k: v for k, v in op.inputs.items() if k in forward.inputs or "@" in k
            }
        attrs = self._attrs(op, entry, expected) | link
        for slots, side in ((op.inputs, message.inputs), (op.outputs, message.outputs)):
            for name in sorted(slots):
                side.add(name=name, variables=slots[name])
        for name, (kind, value) in sorted(attrs.items()):
            try:
                write_attr(message.attrs.add(), name, kind, value)
            except (TypeError, ValueError, OverflowError):
                del message.attrs[-1]
                self._write_odd_attr(message, op, name, value)

    def _write_odd_attr(self, message: Any, op: Operator, name: str, value: Any) -> None:
        self.problems[op.type].add(f"{name}={value!r:.40}")
        try:
            write_attr(message.attrs.add(), name, kind_of(value), value)
        except (TypeError, ValueError, OverflowError):
            del message.attrs[-1]
            self.is_lossy = True

    def _fit_slots(self, op: Operator, entry: Op | None, expected: Interface, position: int) -> None:
        """Give the op exactly Paddle's slots, with a variable for each output that Paddle requires."""
        if op.type == "write_to_array":
            op.inputs.pop("Array", None)
        if op.type == "conditional_block" and op.sub_block:
            op.inputs["Input"] = outer_names(op.sub_block)[0]
        if op.type == "while":  # Paddle fails on an input with no value. As an output, it is still kept.
            unset = [
                name for name in op.input("X") if name in self.unsure and name not in op.input("Condition")
            ]
            op.inputs["X"] = [name for name in op.input("X") if name not in unset]
            op.outputs["Out"] = list(dict.fromkeys(op.output("Out") + unset))
        for slots, known in ((op.inputs, expected.inputs), (op.outputs, expected.outputs)):
            for name in slots.keys() - known.keys():
                attr = expected.attrs.get(name.partition("@")[0])
                if not slots[name] or (slots is op.outputs and not self._is_read(slots[name])):
                    del slots[name]
                elif not (attr and attr.takes_variable):
                    self.problems[op.type].add(f"a tensor as {name.partition('@')[0]}")
        in_place = {slot.name: slot.overwrites for slot in entry.outputs} if entry else {}
        for slot in expected.outputs.values():
            if not (op.outputs.get(slot.name) or slot.optional or slot.many):
                name = f"{op.type}_{op.block.idx}_{position}.{slot.name}"
                source = op.input(in_place.get(slot.name, ""))
                op.outputs[slot.name] = source or [_spare_output(op, slot.name, name).name]
        for slot in expected.inputs.values():
            if not (op.inputs.setdefault(slot.name, []) or slot.optional or slot.many):
                self.problems[op.type].add(f"no {slot.name}")
        for name in expected.outputs:
            op.outputs.setdefault(name, [])

    def _is_read(self, names: list[str]) -> bool:
        return any(name in op.input_arg_names for op in self.by_id.values() for name in names)

    def _attrs(
        self, op: Operator, entry: Op | None, expected: Interface | None
    ) -> dict[str, tuple[AttrType, Any]]:
        defaults = entry.attrs if entry else {}
        given = {name: value for name, value in (defaults | op.attrs).items() if value is not None}
        attrs = {name: (kind, given.pop(name)) for name, kind in _LABELS.items() if name in given}
        attrs.setdefault("op_role", (AttrType.INT, 0))
        for name, value in list(given.items()):
            if isinstance(value, Block):
                attrs[name] = AttrType.BLOCK, given.pop(name).idx
        if expected is None:
            return attrs | {name: (kind_of(value), value) for name, value in given.items()}
        respell(op, given, expected)
        # Older predictors read it without checking that it is there.
        attrs["use_mkldnn"] = AttrType.BOOL, False
        for name, attr in expected.attrs.items():
            if (value := given.pop(name, attr.default)) is not None:
                attrs.setdefault(name, (attr.kind, value))
            for slot, kind in ((f"{name}@Tensor", AttrType.VAR), (f"{name}@TensorList", AttrType.VARS)):
                if attr.takes_variable and op.inputs.get(slot):
                    attrs[name] = kind, op.inputs.pop(slot)
        for name, value in given.items():
            if name in defaults and not is_dispensable(op, name, value, defaults[name]):
                self.problems[op.type].add(f"{name}={value!r:.40}")
                attrs[name] = kind_of(value), value
            elif _QUANTIZATION_NOTE.fullmatch(name):
                attrs[name] = AttrType[kind_of(value).name.replace("FLOAT64", "FLOAT")], value
        return attrs


def _why_not_paddles(forward: Operator, expected: Interface | None) -> str | None:
    """What keeps Paddle from running our grad op for `forward`, if anything does."""
    if is_derived_grad(forward):
        return "a higher derivative"
    if forward.sub_block:
        return "the gradient of a sub-block"
    return "no such op" if expected and not expected.has_grad_op else None


def _spare_output(op: Operator, slot: str, name: str) -> Variable:
    if slot in ("Scope", "StepScopes"):
        return Variable(op.block, VarType.STEP_SCOPES, name)
    sources = [op.block._find_var_recursive(n) for n in op.input("X") or op.input_arg_names if n != EMPTY]
    like = sources[0] if sources else None
    shape = (0, *like.shape) if like is not None and slot == "XShape" else (-1,)
    dtype = VarType.UINT8 if slot in ("Mask", "Reserve") else VarType.FP32 if like is None else like.dtype
    return Variable(op.block, name=name, shape=shape, dtype=dtype, stop_gradient=True)


def _write_variable(message: Any, var: Variable) -> None:
    message.name, message.kind.type = var.name, var.type
    message.persistable, message.need_check_feed = var.persistable, var.need_check_feed
    message.is_parameter, message.stop_gradient = isinstance(var, Trainable), bool(var.stop_gradient)
    if var.type is VarType.SELECTED_ROWS:
        dense = message.kind.rows
    elif var.type in (VarType.LOD_TENSOR, VarType.LOD_TENSOR_ARRAY):
        holder = message.kind.tensor if var.type is VarType.LOD_TENSOR else message.kind.array
        dense, holder.lod_level = holder.dense, var.lod_level
    else:
        return
    dense.dtype = var.dtype
    dense.shape.extend(var.shape)
