"""ProgramModule: an exported model as a `torch.nn.Module` that `torch.compile` and `torch.export` can trace."""

import re
from typing import Any

import torch

from .._formats.models import Model, in_mode
from .._graph.codegen import compile_ops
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
        program, feeds = with_symbolic_sizes(model.program), [*model.feeds, *model.values]
        options = {
            "lod": any(var.lod_level for var in program.list_vars()),
            "connected": True,
            "is_body": True,
        }
        blocks = (in_mode(program, training).global_block() for training in (False, True))
        self._infer, self._train = (compile_ops(b, b.ops, feeds, model.fetches, **options) for b in blocks)  # type: ignore[arg-type]

    def forward(self, *inputs: torch.Tensor) -> Any:
        if len(inputs) != len(self.input_names):
            raise ValueError(f"The model takes the inputs {self.input_names}, but was given {len(inputs)}.")
        function = self._train if self.training else self._infer
        results = function([*inputs, *(getattr(self, key) for key in self._keys)], _NothingStored)
        return results[0] if len(results) == 1 else tuple(results)


class _NothingStored:
    @staticmethod
    def find(name: str) -> None:
        return None

    @staticmethod
    def load(name: str) -> None:
        raise RuntimeError(f"The model reads {name!r} before anything has written it.")
