"""Branches and loops. The functions that they call back run at the program's own level."""

from ...static.nn.control_flow import case, cond, switch_case, while_loop

__all__ = ["case", "cond", "switch_case", "while_loop"]
