"""Recording one program's ops into the program that is being built."""

from collections.abc import Mapping, Sequence

from .._core import unique_name
from .._core.tensor import Tensor
from .operator import Operator
from .program import Program, default_main_program
from .recorder import variable_in
from .variable import Variable


def inline(source: Program, inputs: Mapping[str, Tensor], results: Sequence[str]) -> list[Variable]:
    """`source`'s captured tensors are captured again, and its other variables get new names."""
    program = default_main_program()
    outer, prefix = program.current_block(), unique_name.generate("inlined")
    declared = {var.name for var in source.list_vars()}
    given = {name: x for name, x in source._captured.items() if name in declared} | dict(inputs)
    names = {name: variable_in(outer, x).name for name, x in given.items()}
    blocks = [outer]
    for block in source.blocks[1:]:
        blocks.append(program._append_block(blocks[block.parent_idx].idx))
    for block, copy in zip(source.blocks, blocks):
        for var in block.vars.values():
            if var.name not in given and not var.persistable:
                names[var.name] = var._copy_to(copy, f"{prefix}.{var.name}").name
    for block, copy in zip(source.blocks, blocks):
        for op in block.ops:
            if op.type not in ("feed", "fetch"):
                reads, writes = (
                    {slot: [names.get(name, name) for name in held] for slot, held in side.items()}
                    for side in (op.inputs, op.outputs)
                )
                body = {"sub_block": blocks[op.sub_block.idx]} if op.sub_block else {}
                copy.place(Operator(copy, op.type, reads, writes, op.attrs | body))
    return [outer._var_recursive(names[name]) for name in results]
