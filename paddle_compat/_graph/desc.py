"""The `desc` of a program, block, op or variable: a live view with the methods of Paddle's C++ descriptions."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from typing import Any

from .._core.dtype import VarType, as_dtype
from .._ops import find_op, load_all
from .block import Block
from .dataflow import seed_slot
from .operator import Operator, OpRole, slot_names
from .program import Program
from .shapes import check_slots, infer_op
from .variable import EMPTY, GRAD, Variable


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


class _View:
    def __init__(self, target: Any) -> None:
        self._target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _View) and other._target is self._target

    def __hash__(self) -> int:
        return id(self._target)

    def __repr__(self) -> str:
        return str(self._target)


def _getter(field: str) -> Any:
    return lambda self: getattr(self._target, field)


def _setter(field: str, convert: Any) -> Any:
    def set_field(self: _View, value: Any) -> None:
        setattr(self._target, field, convert(value))
        self._target.block.program._edited()

    return set_field


def _forwarded(method: str) -> Any:
    return lambda self, *args: getattr(self._target, method)(*map(_text, args))


class VarDesc(_View):
    VarType = VarType
    _target: Variable

    name, set_name = _getter("name"), _setter("name", _text)
    type, set_type = _getter("type"), _setter("type", VarType)
    dtype, set_dtype = _getter("dtype"), _setter("_dtype", as_dtype)
    lod_level, set_lod_level = _getter("lod_level"), _setter("lod_level", int)
    persistable, set_persistable = _getter("persistable"), _setter("persistable", bool)
    stop_gradient, set_stop_gradient = _getter("stop_gradient"), _setter("stop_gradient", bool)
    need_check_feed, set_need_check_feed = _getter("need_check_feed"), _setter("need_check_feed", bool)
    set_shape = _setter("_shape", lambda shape: tuple(map(int, shape)))

    def shape(self) -> list[int]:
        return list(self._target.shape)

    def is_parameter(self) -> bool:
        return getattr(self._target, "is_parameter", False)

    def element_size(self) -> int:
        return self._target._meta.dtype.itemsize


class OpDesc(_View):
    _target: Operator

    type, set_type = _getter("type"), _setter("type", str)
    id = original_id = _getter("id")
    input_names, input_arg_names = _getter("input_names"), _getter("input_arg_names")
    output_names, output_arg_names = _getter("output_names"), _getter("output_arg_names")
    attr_names = _getter("attr_names")
    input, output, attr, has_attr = map(_forwarded, ("input", "output", "attr", "has_attr"))
    attr_type = _forwarded("attr_type")
    _rename_input, _rename_output = _forwarded("_rename_input"), _forwarded("_rename_output")
    _set_attr, remove_attr = _forwarded("_set_attr"), _forwarded("_remove_attr")

    def inputs(self) -> dict[str, list[str]]:
        return slot_names(self._target.inputs)

    def outputs(self) -> dict[str, list[str]]:
        return slot_names(self._target.outputs)

    def set_input(self, slot: str, names: Sequence[str]) -> None:
        self._edited().inputs[slot] = list(names)

    def set_output(self, slot: str, names: Sequence[str]) -> None:
        self._edited().outputs[slot] = list(names)

    def remove_input(self, slot: str) -> None:
        self._edited().inputs.pop(slot, None)

    def remove_output(self, slot: str) -> None:
        self._edited().outputs.pop(slot, None)

    def _edited(self) -> Operator:
        self._target.block.program._edited()
        return self._target

    def block(self) -> "BlockDesc":
        return BlockDesc(self._target.block)

    def set_block_attr(self, name: str, block: "BlockDesc") -> None:
        self._target._set_attr(name, block._target)

    def _block_attr_id(self, name: str) -> int:
        return self._target.attr(name).idx

    def copy_from(self, other: "OpDesc") -> None:
        op, source = self._edited(), other._target
        op.type, op.attrs, op.forward_id = source.type, dict(source.attrs), source.forward_id
        op.inputs, op.outputs = other.inputs(), other.outputs()

    def check_attrs(self) -> None:
        """Fill in the defaults, and check the slots if any have been set."""
        op = self._target
        if entry := load_all().get(op.type):
            op.attrs = {name: value for name, value in entry.attrs.items() if value is not None} | op.attrs
            if op.inputs:
                check_slots(op, entry)

    def infer_shape(self, block: "BlockDesc") -> None:
        """Declare the outputs' shapes and types. A gradient has those of its variable."""
        op = self._target._copy_to(block._target)
        infer_op(op)
        self._target.attrs.update(op.attrs)
        for name in op.output_arg_names if op.type.endswith("_grad") else ():
            grad, var = map(op.block._find_var_recursive, (name, name.rpartition(GRAD)[0]))
            if grad is not None and var is not None:
                grad._set_meta(var._meta)

    infer_var_type = infer_shape


class BlockDesc(_View):
    _target: Block

    id = property(_getter("idx"))
    parent = property(_getter("parent_idx"))
    has_var, _remove_var, _rename_var = map(_forwarded, ("has_var", "_remove_var", "_rename_var"))

    def var(self, name: str | bytes) -> VarDesc:
        """The variable of that name, declared if need be."""
        return VarDesc(self._target.create_var(name=_text(name)))

    def find_var(self, name: str | bytes) -> VarDesc | None:
        return self.var(name) if self.has_var(name) else None

    def find_var_recursive(self, name: str | bytes) -> VarDesc | None:
        found = self._target._find_var_recursive(_text(name))
        return None if found is None else VarDesc(found)

    def has_var_recursive(self, name: str | bytes) -> bool:
        return self.find_var_recursive(name) is not None

    def all_vars(self) -> list[VarDesc]:
        return list(map(VarDesc, self._target.vars.values()))

    def op_size(self) -> int:
        return len(self._target.ops)

    def op(self, index: int) -> OpDesc:
        return OpDesc(self._target.ops[index])

    def _insert_op(self, index: int) -> OpDesc:
        """A blank op, for the caller to fill in."""
        block = self._target
        before = block.ops[index] if index < len(block.ops) else None
        return OpDesc(block.place(block.make_op("", {}, {}), before))

    def append_op(self) -> OpDesc:
        return self._insert_op(self.op_size())

    def _prepend_op(self) -> OpDesc:
        return self._insert_op(0)

    def _remove_op(self, start: int, end: int) -> None:
        for op in self._target.ops[start:end]:
            self._target.erase(op)


class ProgramDesc(_View):
    _target: Program

    #: `_formats.attach` adds these.
    serialize_to_string: Callable[..., bytes]
    _version: Callable[..., int]

    num_blocks = _getter("num_blocks")

    def __init__(self, source: "Program | ProgramDesc | bytes | None" = None) -> None:
        """A view of a program, of a copy of another description's, of a serialized one, or of a new one."""
        if isinstance(source, bytes):
            source = Program.parse_from_string(source)
        super().__init__(source._target.clone() if isinstance(source, ProgramDesc) else source or Program())

    def block(self, index: int) -> BlockDesc:
        return BlockDesc(self._target.blocks[index])

    def append_block(self, parent: BlockDesc) -> BlockDesc:
        return BlockDesc(self._target._append_block(parent.id))

    def flush(self) -> None:
        """Paddle copies edits to its protobuf here. A view has no second copy, and only notes the version."""
        vars(self._target)["_flushed"] = self._target._version

    def need_update(self) -> bool:
        """Whether the program has been edited since `flush`."""
        return vars(self._target).get("_flushed") != self._target._version

    def cached_hash_str(self) -> str:
        """A key that equal programs share."""
        self.flush()
        attrs = [sorted(op.attrs.items()) for op in self._target._all_ops()]
        return hashlib.sha256(f"{self._target}{attrs}".encode()).hexdigest()

    def get_feed_target_names(self) -> list[str]:
        return [op.output("Out")[0] for op in self._target.blocks[0].ops if op.type == "feed"]

    def get_fetch_target_names(self) -> list[str]:
        return [op.input("X")[0] for op in self._target.blocks[0].ops if op.type == "fetch"]


def _set_desc(program: Program, description: ProgramDesc) -> None:
    """The program becomes a copy of the description's."""
    twin = description._target.clone()
    program.blocks, program._captured = twin.blocks, twin._captured
    vars(program)["_described_blocks"] = list(twin.blocks)
    for block in program.blocks:
        block.program = program
    program._edited()


def attach_descs() -> None:
    """The described classes can't import their views, which are written on top of them."""
    Variable.desc, Operator.desc, Block.desc = map(property, (VarDesc, OpDesc, BlockDesc))
    Program.desc = property(ProgramDesc, _set_desc)


def get_grad_op_desc(
    op_desc: OpDesc, no_grad_set: Collection[str], grad_sub_block: Any = ()
) -> tuple[list[OpDesc], dict[str, str]]:
    """An op's grad op, not yet in any block, and the variable behind each gradient that it writes.

    `no_grad_set` names gradients, such as `x@GRAD`. The grad op takes those output gradients that the block
    declares, or all if it declares none.
    """
    op = op_desc._target
    entry = find_op(op.type)
    if not entry.differentiable:
        return [], {}
    seeds = {slot: [name + GRAD for name in names] for slot, names in op.outputs.items()}
    declared = {slot: names for slot, names in seeds.items() if any(map(op.block.has_var, names))}
    inputs = op.inputs | {seed_slot(op, slot): names for slot, names in (declared or seeds).items()}
    outputs = {}
    for slot in {slot.name for slot in entry.inputs} - {*entry.no_grad, *entry.overwritten}:
        names = [EMPTY if name + GRAD in no_grad_set else name + GRAD for name in op.input(slot)]
        if set(names) - {EMPTY}:
            outputs[slot + GRAD] = names
    grad = op.block.make_op(f"{op.type}_grad", inputs, outputs, op.attrs | {"op_role": OpRole.Backward})
    grad.forward_id = op.id
    return [OpDesc(grad)], {name: name.removesuffix(GRAD) for name in grad.output_arg_names}
