"""Cells for `rnn` and the decoders. They make their weights at the first call, when the input's width is known."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

from ... import tensor as T
from ..._core.checks import check_dtype, check_type
from ..._core.dtype import FLOAT32_64
from ..._core.tensor import Tensor
from ..._ops import ops
from ...nn import Layer, RNNCellBase
from ...nn.parameters import ParamAttr
from ...nn.recurrent.wrappers import birnn, rnn
from ...utils.nests import flatten
from .recurrent import check_floats

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "birnn", "rnn"]

Activation = Callable[[Tensor], Tensor] | None


def suffixed(attr: Any, suffix: str) -> Any:
    """`attr` for one of the several parameters that it describes."""
    attr = copy(ParamAttr._to_attr(attr))
    if attr and attr.name:
        attr.name += suffix
    return attr


def _projected(x: Tensor, hidden: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product = T.matmul(T.concat([x, hidden], 1), weight)
    return product if bias is None else product + bias


class _Unit(Layer):
    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(f"{name_scope}/{type(self).__name__}", dtype)
        self._hidden_size, self._param_attr, self._bias_attr = hidden_size, param_attr, bias_attr
        self._gate_activation, self._activation = gate_activation or ops.sigmoid, activation or ops.tanh

    def _new_weight(self, input: Tensor, gates: int, suffix: str = "") -> Any:
        if input.shape[-1] < 1:
            raise ValueError(f"A cell needs to know its input's width, but the shape is {list(input.shape)}.")
        shape = [input.shape[-1] + self._hidden_size, gates * self._hidden_size]
        return self.create_parameter(shape, suffixed(self._param_attr, suffix), self._dtype)

    def _new_bias(self, gates: int, suffix: str = "") -> Any:
        attr = suffixed(self._bias_attr, suffix)
        return self.create_parameter([gates * self._hidden_size], attr, self._dtype, is_bias=True)


class BasicGRUUnit(_Unit):
    """The gates are in the order reset, update."""

    def forward(self, input: Tensor, pre_hidden: Tensor) -> Tensor:
        if not self._parameters:
            self._gate_weight = self._new_weight(input, 2, "_gate")
            self._candidate_weight = self._new_weight(input, 1, "_candidate")
            self._gate_bias, self._candidate_bias = (
                self._new_bias(2, "_gate"),
                self._new_bias(1, "_candidate"),
            )
        gates = self._gate_activation(_projected(input, pre_hidden, self._gate_weight, self._gate_bias))
        reset, update = T.split(gates, 2, 1)
        new = self._activation(
            _projected(input, reset * pre_hidden, self._candidate_weight, self._candidate_bias)
        )
        return update * pre_hidden + (1 - update) * new


class BasicLSTMUnit(_Unit):
    """The gates are in the order input, candidate, forget, output. As in Paddle, the activations are fixed."""

    def __init__(
        self,
        name_scope: str,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(name_scope, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype)
        self._forget_bias = forget_bias

    def forward(self, input: Tensor, pre_hidden: Tensor, pre_cell: Tensor) -> tuple[Tensor, Tensor]:
        if not self._parameters:
            self._weight, self._bias = self._new_weight(input, 4), self._new_bias(4)
        enter, new, forget, leave = T.split(_projected(input, pre_hidden, self._weight, self._bias), 4, -1)
        cell = pre_cell * ops.sigmoid(forget + self._forget_bias) + ops.sigmoid(enter) * ops.tanh(new)
        return ops.tanh(cell) * ops.sigmoid(leave), cell


class RNNCell:
    """A cell's `call(inputs, states)` gives `(outputs, new_states)`. A program records it once."""

    def call(self, inputs: Any, states: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call.")

    def __call__(self, inputs: Any, states: Any, **kwargs: Any) -> Any:
        return self.call(inputs, states, **kwargs)

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = "float32",
        init_value: float = 0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """Constant states, nested as `shape` is, for the batch that `batch_ref` holds."""
        for x in flatten(batch_ref):
            check_type(x, "batch_ref", Tensor)
        check_type(shape, "shape", (list, tuple, dict, type(None)))
        return RNNCellBase.get_initial_states(self, batch_ref, shape, dtype, init_value, batch_dim_idx)  # type: ignore[arg-type]

    @property
    def state_shape(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_shape.")

    @property
    def state_dtype(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_dtype.")


class GRUCell(RNNCell):
    def __init__(
        self,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        dtype: Any = "float32",
        name: str = "GRUCell",
    ) -> None:
        check_type(hidden_size, "hidden_size", int)
        check_dtype(dtype, "GRUCell", FLOAT32_64)
        self.hidden_size = hidden_size
        self.gru_unit = BasicGRUUnit(
            name, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype
        )

    def call(self, inputs: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        check_floats(inputs=inputs, states=states)
        hidden = self.gru_unit(inputs, states)
        return hidden, hidden

    @property
    def state_shape(self) -> Any:
        return [self.hidden_size]


class LSTMCell(RNNCell):
    def __init__(
        self,
        hidden_size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        gate_activation: Activation = None,
        activation: Activation = None,
        forget_bias: float = 1.0,
        dtype: Any = "float32",
        name: str = "LSTMCell",
    ) -> None:
        check_type(hidden_size, "hidden_size", int)
        check_dtype(dtype, "LSTMCell", FLOAT32_64)
        self.hidden_size = hidden_size
        self.lstm_unit = BasicLSTMUnit(
            name, hidden_size, param_attr, bias_attr, gate_activation, activation, forget_bias, dtype
        )

    def call(self, inputs: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        check_type(states, "states", (list, tuple))
        hidden, cell = states
        check_floats(inputs=inputs, hidden=hidden, cell=cell)
        hidden, cell = self.lstm_unit(inputs, hidden, cell)
        return hidden, [hidden, cell]

    @property
    def state_shape(self) -> Any:
        return [[self.hidden_size], [self.hidden_size]]
