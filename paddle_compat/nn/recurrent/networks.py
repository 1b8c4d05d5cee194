"""Stacks of the standard cells, which run as one fused op."""

from typing import Any

from ... import tensor as T
from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from ..._ops import ops
from ..container import LayerList
from .cells import GRUCell, LSTMCell, SimpleRNNCell, size_of
from .steps import swap_batch_and_time
from .wrappers import RNN, BiRNN

__all__ = ["GRU", "LSTM", "RNNBase", "SimpleRNN"]

_WEIGHTS, _BIASES = ("weight_ih", "weight_hh"), ("bias_ih", "bias_hh")


class RNNBase(LayerList):
    """Each parameter has two names in the state dict, such as `weight_ih_l0` and `0.cell.weight_ih`."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        check_choice(mode, "mode", ("LSTM", "GRU", "RNN_TANH", "RNN_RELU"))
        check_choice(direction, "direction", ("forward", "bidirect", "bidirectional"))
        self.mode, self.input_size, self.hidden_size, self.proj_size = (
            mode,
            input_size,
            hidden_size,
            proj_size,
        )
        self.num_layers, self.time_major, self.dropout = num_layers, time_major, dropout
        self.num_directions = 1 if direction == "forward" else 2
        self.state_components = 2 if mode == "LSTM" else 1
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        for depth in range(num_layers):
            width = self.num_directions * (proj_size or hidden_size) if depth else input_size
            cells = [self._new_cell(width, attrs) for _ in range(self.num_directions)]
            self.append(
                RNN(cells[0], False, time_major) if len(cells) == 1 else BiRNN(cells[0], cells[1], time_major)
            )
            for cell, suffix in zip(cells, ("", "_reverse")):
                for name in _WEIGHTS + _BIASES:
                    setattr(self, f"{name}_l{depth}{suffix}", getattr(cell, name))

    def _new_cell(self, width: int, attrs: tuple[Any, Any, Any, Any]) -> Any:
        if self.mode == "LSTM":
            return LSTMCell(width, self.hidden_size, *attrs, self.proj_size)
        if self.mode == "GRU":
            return GRUCell(width, self.hidden_size, *attrs)
        return SimpleRNNCell(width, self.hidden_size, self.mode.removeprefix("RNN_").lower(), *attrs)

    def flatten_parameters(self) -> None:
        """Paddle packs its weights for cuDNN here. torch does that itself, at each call."""

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> Any:
        cells = [cell for layer in self for cell in layer._sub_layers.values()]
        groups = _WEIGHTS, _BIASES, ("weight_ho",) if self.proj_size else ()
        weights = [getattr(cell, name) for names in groups for cell in cells for name in names]
        x = inputs if self.time_major else swap_batch_and_time(inputs)
        if initial_states is None:
            widths = [self.proj_size or self.hidden_size, self.hidden_size][: self.state_components]
            initial_states = [T.zeros([len(cells), size_of(x, 1), width], x.dtype) for width in widths]
        out, states = ops.rnn(
            x,
            [initial_states] if isinstance(initial_states, Tensor) else list(initial_states),
            weights,
            sequence_length,
            dropout_prob=self.dropout,
            is_bidirec=self.num_directions == 2,
            num_layers=self.num_layers,
            mode=self.mode,
            is_test=not self.training,
        )
        return out if self.time_major else swap_batch_and_time(out), tuple(states) if len(
            states
        ) > 1 else states[0]

    def extra_repr(self) -> str:
        usual = {"num_layers": 1, "time_major": False, "dropout": 0}
        changed = [f", {name}={getattr(self, name)}" for name in usual if getattr(self, name) != usual[name]]
        return f"{self.input_size}, {self.hidden_size}{''.join(changed)}"


class SimpleRNN(RNNBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        check_choice(activation, "activation", ("tanh", "relu"))
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(
            f"RNN_{activation.upper()}",
            input_size,
            hidden_size,
            num_layers,
            direction,
            time_major,
            dropout,
            *attrs,
        )
        self.activation = activation


class LSTM(RNNBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(
            "LSTM", input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs, proj_size
        )


class GRU(RNNBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("GRU", input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)
