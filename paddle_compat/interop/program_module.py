"""ProgramModule: an exported model as a `torch.nn.Module` that `torch.compile` and `torch.export` can trace."""

import re
from typing import Any

import torch

from .._formats.models import Model, in_mode
from .._graph.codegen import Compiled, compile_ops
from .._graph.program import Program
from ..inference.folding import uses_saved_statistics
from .sizes import with_symbolic_sizes


class ProgramModule(torch.nn.Module):
    """It takes the model's inputs in order, and returns its result or a tuple of them."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.input_names, self.output_names = model.feeds, model.fetches
        self._keys: list[str] = []
        for name, value in model.values.items():
            key = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
            while hasattr(self, key):
                key += "_"
            self._keys.append(key)
            if isinstance(value, torch.nn.Parameter):
                self.register_parameter(key, value)
            else:
                self.register_buffer(key, value)
        program = with_symbolic_sizes(model.program)
        self._infer, self._train = (self._compiled(in_mode(program, mode), model) for mode in (False, True))

    def _compiled(self, program: Program, model: Model) -> tuple[Compiled, list[str]]:
        """A function without side effects. After its results it gives new values for the listed buffers."""
        keys, block = dict(zip(model.values, self._keys)), program.global_block()
        changing = (op for op in block.ops if not (op.type == "batch_norm" and uses_saved_statistics(op)))
        updated = sorted({name for op in changing for name in op.output_arg_names if name in keys})
        for var in program.list_vars():
            var.persistable = False
        lod = any(var.lod_level for var in program.list_vars())
        feeds, fetches = [*model.feeds, *model.values], [*model.fetches, *updated]
        function = compile_ops(block, block.ops, feeds, fetches, lod=lod, connected=True, may_compile=False)
        return function, [keys[name] for name in updated]

    def forward(self, *inputs: torch.Tensor) -> Any:
        if len(inputs) != len(self.input_names):
            raise ValueError(f"The model takes the inputs {self.input_names}, but was given {len(inputs)}.")
        function, updated = self._train if self.training else self._infer
        values = function([*inputs, *(getattr(self, key) for key in self._keys)], _NothingStored)
        count = len(self.output_names)
        for key, value in zip(updated, values[count:]):
            getattr(self, key).detach().copy_(value.detach())
        return values[0] if count == 1 else tuple(values[:count])


class _NothingStored:
    @staticmethod
    def find(name: str) -> None:
        return None

    @staticmethod
    def load(name: str) -> None:
        raise RuntimeError(f"The model reads {name!r} before anything has written it.")
