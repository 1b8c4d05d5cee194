"""ProgramModule: an exported model as a `torch.nn.Module` that `torch.compile` and `torch.export` can trace."""

from typing import Any

import torch

from .._executor.executor import uses_lod
from .._formats.models import Model
from .._fx.finishing import close
from .._fx.module import Lowered, explain, inputs_of
from .._fx.standalone import add_value, finish_alone
from .graphs import lower_model


class ProgramModule(torch.nn.Module):
    """It takes the model's inputs in order, and returns its result or a tuple of them."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.input_names, self.output_names = model.feeds, model.fetches
        # A graph for each mode, with the weights that it takes after the inputs. They are not children.
        self._graphs: list[tuple[Lowered, list[str]]] = []
        keys = {name: add_value(self, name, value) for name, value in model.values.items()}
        for training in (False, True):
            graph = lower_model(model, training)
            others = inputs_of(graph)[len(model.feeds) :]
            held = {node.meta["name"]: node for node in others if node.meta.pop("value", None) is not None}
            close(graph, [node for node in others if node.meta["name"] not in held])
            finish_alone(graph, held, uses_lod(model.program))
            self._graphs.append((graph, [keys[name] for name in held]))

    def forward(self, *inputs: torch.Tensor) -> Any:
        if len(inputs) != len(self.input_names):
            raise ValueError(f"The model takes the inputs {self.input_names}, but was given {len(inputs)}.")
        graph, keys = self._graphs[1 if self.training else 0]
        try:
            return graph.forward(*inputs, *(getattr(self, key) for key in keys))
        except Exception as error:
            explain(error)

    def extra_repr(self) -> str:
        return f"inputs={self.input_names}, outputs={self.output_names}"
