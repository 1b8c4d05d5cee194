"""The fusions that a BuildStrategy switches on."""

from typing import Any

from ..block import Block
from .activations import fuse_bn_act, fuse_bn_add_act, fuse_elewise_add_act
from .batching import fuse_optimizer_ops
from .gemm_epilogue import fuse_gemm_epilogue


def fuse_as_asked(block: Block, options: Any) -> None:
    """Longer patterns go first. `fuse_bn_add_act_ops` is on by default, so alone it changes no program."""
    if options.fuse_gemm_epilogue:
        fuse_gemm_epilogue(block)
    if options.fuse_bn_add_act_ops and options.fuse_bn_act_ops:
        fuse_bn_add_act(block)
    if options.fuse_bn_act_ops:
        fuse_bn_act(block)
    if options.fuse_elewise_add_act_ops:
        fuse_elewise_add_act(block)
    if options.fuse_all_optimizer_ops or options.fuse_adamw:
        fuse_optimizer_ops(block)
