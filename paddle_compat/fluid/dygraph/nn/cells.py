"""The recurrent cells of 1.x dygraph."""

from typing import Any

from .... import tensor as T
from ...._core.checks import check_choice
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import Layer
from ....nn import functional as F
from ...layers.cells import Activation, suffixed
from ...layers.recurrent import _ACTIVATIONS, check_floats
from ...legacy import legacy

__all__ = ["GRUCell", "GRUUnit", "LSTMCell"]


class GRUUnit(Layer):
    """One step on projected input of `size` columns: the new state, the old one after its reset, and the gates."""

    def __init__(
        self,
        size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        origin_mode: bool = False,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        check_choice(activation, "activation", _ACTIVATIONS)
        check_choice(gate_activation, "gate_activation", _ACTIVATIONS)
        self.activation, self.gate_activation = (
            _ACTIVATIONS.index(activation),
            _ACTIVATIONS.index(gate_activation),
        )
        hidden = size // 3
        self.weight = self.create_parameter([hidden, 3 * hidden], param_attr, dtype)
        self.bias = self.create_parameter([1, 3 * hidden], bias_attr, dtype, is_bias=True)

    @legacy
    def forward(self, input: Tensor, hidden: Tensor) -> tuple[Tensor, ...]:
        check_floats(input=input, hidden=hidden)
        return ops.gru_unit(
            input,
            hidden,
            self.weight,
            self.bias,
            activation=self.activation,
            gate_activation=self.gate_activation,
        )[::-1]


class _Cell(Layer):
    """With `use_cudnn_impl`, the input and the state have weights of their own. Without, they are joined first."""

    def _configure(self, gate_activation: Activation, activation: Activation, use_cudnn_impl: bool) -> None:
        self._gate_activation, self._activation = gate_activation or F.sigmoid, activation or T.tanh
        self._use_cudnn_impl = use_cudnn_impl

    def _add(self, name: str, shape: list[int], attr: Any) -> None:
        setattr(
            self,
            name,
            self.create_parameter(shape, suffixed(attr, name), self._dtype, is_bias=len(shape) == 1),
        )

    def _add_separate(self, gates: int, hidden: int, width: int, param_attr: Any, bias_attr: Any) -> None:
        self._add("_weight_ih", [gates * hidden, width], param_attr)
        self._add("_weight_hh", [gates * hidden, hidden], param_attr)
        self._add("_bias_ih", [gates * hidden], bias_attr)
        self._add("_bias_hh", [gates * hidden], bias_attr)

    def _projected(self, x: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        from_input = T.matmul(x, self._weight_ih, transpose_y=True) + self._bias_ih
        return from_input, T.matmul(hidden, self._weight_hh, transpose_y=True) + self._bias_hh


class LSTMCell(_Cell):
    def __init__(
        self,
        hidden_size: int,
        input_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        use_cudnn_impl: bool = True,
        dtype: Any = "float64",
    ) -> None:
        super().__init__(dtype=dtype)
        self._configure(gate_activation, activation, use_cudnn_impl)
        self._forget_bias = forget_bias
        if use_cudnn_impl:
            self._add_separate(4, hidden_size, input_size, param_attr, bias_attr)
        else:
            self._weight = self.create_parameter(
                [input_size + hidden_size, 4 * hidden_size], param_attr, dtype
            )
            self._bias = self.create_parameter([4 * hidden_size], bias_attr, dtype, is_bias=True)

    @legacy
    def forward(self, input: Tensor, pre_hidden: Tensor, pre_cell: Tensor) -> tuple[Tensor, Tensor]:
        gate, act = self._gate_activation, self._activation
        if self._use_cudnn_impl:
            i, f, c, o = T.split(T.add(*self._projected(input, pre_hidden)), 4, 1)
            cell = gate(f) * pre_cell + gate(i) * act(c)
        else:
            i, c, f, o = T.split(F.linear(T.concat([input, pre_hidden], 1), self._weight, self._bias), 4, 1)
            cell = gate(f + self._forget_bias) * pre_cell + F.sigmoid(i) * T.tanh(c)
        return gate(o) * act(cell), cell


class GRUCell(_Cell):
    def __init__(
        self,
        hidden_size: int,
        input_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        use_cudnn_impl: bool = True,
        dtype: Any = "float64",
    ) -> None:
        super().__init__(dtype=dtype)
        self._configure(gate_activation, activation, use_cudnn_impl)
        if use_cudnn_impl:
            self._add_separate(3, hidden_size, input_size, param_attr, bias_attr)
        else:
            self._add("_gate_weight", [input_size + hidden_size, 2 * hidden_size], param_attr)
            self._add("_candidate_weight", [input_size + hidden_size, hidden_size], param_attr)
            self._add("_gate_bias", [2 * hidden_size], bias_attr)
            self._add("_candidate_bias", [hidden_size], bias_attr)

    @legacy
    def forward(self, input: Tensor, pre_hidden: Tensor) -> Tensor:
        gate = self._gate_activation
        if self._use_cudnn_impl:
            x, h = (T.split(part, 3, 1) for part in self._projected(input, pre_hidden))
            keep, candidate = gate(x[1] + h[1]), x[2] + gate(x[0] + h[0]) * h[2]
        else:
            gates = F.linear(T.concat([input, pre_hidden], 1), self._gate_weight, self._gate_bias)
            reset, keep = T.split(gate(gates), 2, 1)
            candidate = F.linear(
                T.concat([input, reset * pre_hidden], 1), self._candidate_weight, self._candidate_bias
            )
        return keep * pre_hidden + (1 - keep) * self._activation(candidate)
