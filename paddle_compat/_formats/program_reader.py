"""Reading a ProgramDesc (`.pdmodel`, `__model__`) into a Program."""

from collections.abc import Sequence
from typing import Any

from .._core.dtype import TO_TORCH, VarType
from .._core.level import LEVELS
from .._graph.binding import implied_for
from .._graph.block import Block
from .._graph.operator import AttrType, Operator
from .._graph.program import Program
from .._graph.shapes import KEEP_ONE_AXIS
from .._graph.sub_blocks import outer_names
from .._graph.variable import EMPTY, StaticParameter, Variable
from .._ops import load_all
from .attributes import read_attr
from .derivatives import link_derivatives
from .files import FormatError
from .respelling import RENAMED
from .schema import program_message
from .static_rnn import expand_static_rnns

#: A file gives its release as one number. A development build gives 0.
_FIRST_WITH_ZERO_DIM = 2_005_000
_PADDLE_3 = 3_000_000
_MAX_DEPTH = 64


def parse_program(data: bytes, name: str = "The data") -> Program:
    """Any op is accepted here. `models.check_runnable` says which we lack."""
    from google.protobuf.message import DecodeError

    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"A serialized program is bytes, not {type(data).__name__}.")
    try:
        return _program(program_message().FromString(bytes(data)))
    except (DecodeError, ValueError, LookupError) as error:
        raise FormatError(f"{name} is truncated or damaged, or is not a Paddle program ({error}).") from error


class LackingOps(NotImplementedError):
    #: An item for each op at fault: its type, and then " with " and a slot or attribute if that is all we lack.
    ops: list[str]


def refusal(name: str, lacking: Sequence[str]) -> NotImplementedError:
    error = LackingOps(
        f"{name} uses ops that paddle_compat lacks: {', '.join(sorted(set(lacking)))}. "
        "You can add an op in Python with paddle_compat.register_op; see docs/adding-an-op.md."
    )
    error.ops = list(lacking)
    return error


def _program(message: Any) -> Program:
    if not message.blocks:
        raise ValueError("it has no blocks")
    program, depths = Program(), [0]
    for idx, block in enumerate(message.blocks[1:], 1):
        if not 0 <= block.parent_idx < idx or depths[block.parent_idx] >= _MAX_DEPTH:
            raise ValueError(f"block {idx} has the parent {block.parent_idx}")
        depths.append(depths[block.parent_idx] + 1)
        program.blocks.append(Block(program, idx, block.parent_idx))
    for block, given in zip(program.blocks, message.blocks):
        for var in given.vars:
            _declare(program.global_block() if var.persistable else block, var)
    for block, given in zip(program.blocks, message.blocks):
        for op in (_operator(block, op) for op in given.ops):
            _adapt(op, message.release.version)
            block.place(op)
    expand_static_rnns(program)
    link_sub_blocks(program)
    link_derivatives(program)
    return program


def _text(name: Any) -> str:
    if not isinstance(name, str) or not name:  # protobuf hands over bytes where the text isn't UTF-8.
        raise ValueError(f"a name is {name!r}")
    return name


def _declare(block: Block, message: Any) -> None:
    name, kind, type = _text(message.name), message.kind, VarType(message.kind.type)
    if name in block.vars:
        return
    fields: dict[str, Any] = {"name": name, "type": type, "stop_gradient": message.stop_gradient}
    if type in (VarType.LOD_TENSOR, VarType.LOD_TENSOR_ARRAY, VarType.SELECTED_ROWS):
        holder = kind.array if type is VarType.LOD_TENSOR_ARRAY else kind.tensor
        dense = kind.rows if type is VarType.SELECTED_ROWS else holder.dense
        if dense.dtype not in TO_TORCH or not 0 <= holder.lod_level <= _MAX_DEPTH:
            raise ValueError(f"{name!r} has the type {dense.dtype} and LoD level {holder.lod_level}")
        fields |= {"shape": [max(n, -1) for n in dense.shape], "dtype": VarType(dense.dtype)}
        fields["lod_level"] = holder.lod_level
    if message.is_parameter and message.persistable and -1 not in fields.get("shape", [-1]):
        StaticParameter(block, **fields)
    else:
        checked = message.need_check_feed
        Variable(block, persistable=message.persistable, need_check_feed=checked, is_data=checked, **fields)


def _operator(block: Block, message: Any) -> Operator:
    inputs, outputs = (
        {_text(slot.name): list(map(_text, slot.variables)) for slot in side if slot.variables}
        for side in (message.inputs, message.outputs)
    )
    attrs = {}
    for attr in message.attrs:
        name, value = _text(attr.name), read_attr(attr)
        if attr.type == AttrType.VAR:
            inputs[f"{name}@Tensor"] = [_text(value)]
        elif attr.type == AttrType.VARS:
            inputs[f"{name}@TensorList"] = list(map(_text, value))
        elif attr.type == AttrType.BLOCK:
            if value <= block.idx:
                raise ValueError(f"block {block.idx} runs block {value}")
            attrs[name] = block.program.blocks[value]
        elif name == "sub_block":
            raise ValueError("a sub-block is not a block")
        elif name != "op_callstack":
            attrs[name] = value
    return Operator(block, _text(message.type), inputs, outputs, attrs)


def _adapt(op: Operator, release: int) -> None:
    """Say in attributes what the file's release took for granted."""
    if op.type == "write_to_array":
        op.inputs["Array"] = op.output("Out")
    for old, new in RENAMED.get(op.type, {}).items():
        if old in op.attrs:
            op.attrs[new] = op.attrs.pop(old)
    if release >= _PADDLE_3 and (entry := load_all().get(op.type)):
        op.attrs = implied_for(entry, LEVELS["3.3"]) | op.attrs
    if release >= _FIRST_WITH_ZERO_DIM or op.type not in load_all():
        return
    if op.type == "elementwise_floordiv":
        op.attrs.setdefault("truncate", True)
    results = (op.block._find_var_recursive(name) for name in op.output_arg_names)
    if not op.sub_block and any(var is not None and var._shape in ((1,), (-1,)) for var in results):
        op.attrs[KEEP_ONE_AXIS] = True


def link_sub_blocks(program: Program) -> None:
    """Make each `while` and `conditional_block` list all the outer variables that its block uses."""
    for block in reversed(program.blocks):
        for op in block.ops:
            if op.type not in ("while", "conditional_block") or (body := op.sub_block) is None:
                continue
            values = "X" if op.type == "while" else "Input"
            for name in (*op.input(values), *op.output("Out"), *op.input("Condition")):
                if name in body.vars and block._find_var_recursive(name) is not None:
                    body._remove_var(name)  # Paddle declares some outer variables again inside.
            reads, writes = outer_names(body)
            op.inputs[values] = [
                n for n in dict.fromkeys(reads + writes + op.input("Condition")) if n != EMPTY
            ]
            op.outputs["Out"] = writes
