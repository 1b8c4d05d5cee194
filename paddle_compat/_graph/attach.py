"""Gives Program, Block, Operator and Variable the methods that are written on top of them."""

from typing import Any

from . import desc, program_state, pruning
from .block import Block
from .operator import Operator
from .program import Program
from .variable import Variable


def _in_step(self: Any) -> None:
    """Paddle catches up with edits made through `desc` here. Ours are live."""


def _set_desc(self: Program, description: desc.ProgramDesc) -> None:
    """The program becomes a copy of the description's."""
    twin = description._target.clone()
    self.blocks, self._captured = twin.blocks, twin._captured
    vars(self)["_described_blocks"] = list(twin.blocks)
    for block in self.blocks:
        block.program = self
    self._edited()


def _sync_program(self: Program) -> None:
    """After assigning `desc`, Paddle's callers put in blank blocks for this to fill."""
    self.blocks = vars(self).pop("_described_blocks", self.blocks)


def _readable(self: Any, skip_op_callstack: bool = True) -> str:
    return self.to_string()


_MEMBERS: dict[type, dict[str, Any]] = {
    Variable: {
        "desc": property(desc.VarDesc),
        "get_value": program_state.get_value,
        "set_value": program_state.set_value,
    },
    Operator: {"desc": property(desc.OpDesc)},
    Block: {"desc": property(desc.BlockDesc), "_sync_with_cpp": _in_step},
    Program: {
        "desc": property(desc.ProgramDesc, _set_desc),
        "_sync_with_cpp": _sync_program,
        "state_dict": program_state.state_dict,
        "set_state_dict": program_state.set_state_dict,
        "_inference_optimize": pruning.for_inference,
        "_prune": pruning.prune,
        "_prune_with_input": pruning.prune_with_input,
    },
}


def attach_members() -> None:
    for cls, members in _MEMBERS.items():
        for name, member in (members | {"_to_readable_code": _readable}).items():
            setattr(cls, name, member)
