"""One step of a recurrent network."""

from typing import Any

from ... import tensor as T
from ..._core.checks import check_choice
from ..._core.dtype import as_dtype
from ..._core.tensor import Tensor
from ..._ops import ops
from ...utils.nests import flatten, map_structure
from ..base_layer import Layer, OwnParameter
from ..functional import sigmoid
from ..initializer import Constant, Uniform

__all__ = ["GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNNCell"]


def size_of(x: Tensor, axis: int) -> Any:
    """A size as an int or, if a program doesn't know it yet, as a tensor."""
    return x.shape[axis] if x.shape[axis] >= 0 else T.shape(x)[axis]


class _Shape:
    """A shape as one leaf of a nest."""

    def __init__(self, sizes: Any) -> None:
        self.sizes = list(sizes[1:] if sizes and sizes[0] == -1 else sizes)


def _shape_leaves(nest: Any) -> Any:
    if isinstance(nest, dict):
        return {key: _shape_leaves(value) for key, value in nest.items()}
    if all(isinstance(size, int) for size in nest):
        return _Shape(nest)
    leaves = map(_shape_leaves, nest)
    return type(nest)(*leaves) if hasattr(nest, "_fields") else type(nest)(leaves)


class RNNCellBase(Layer):
    """A cell's `forward(inputs, states)` gives `(outputs, new_states)`."""

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """Constant states, nested as `shape` is, for the batch that `batch_ref` holds."""
        batch = size_of(flatten(batch_ref)[0], batch_dim_idx)
        shapes = _shape_leaves(self.state_shape if shape is None else shape)
        try:
            dtypes = self.state_dtype if dtype is None else dtype
        except NotImplementedError:
            dtypes = None
        if len(only := flatten(dtypes)) == 1:
            dtypes = map_structure(lambda _: as_dtype(only[0]), shapes)
        return map_structure(lambda s, kind: T.full([batch, *s.sizes], init_value, kind), shapes, dtypes)

    @property
    def state_shape(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_shape.")

    @property
    def state_dtype(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_dtype.")


class _GatedCell(RNNCellBase):
    """Weights are `[gates * hidden, in]`, as in cuDNN and torch."""

    # Programs replace these, and call them in a `forward` of their own.
    _gate_activation, _activation = staticmethod(sigmoid), staticmethod(T.tanh)
    weight_ih: Any = OwnParameter()
    weight_hh: Any = OwnParameter()
    bias_ih: Any = OwnParameter()
    bias_hh: Any = OwnParameter()

    def __init__(
        self, gates: int, input_size: int, hidden_size: int, attrs: list[Any], proj_size: int = 0
    ) -> None:
        super().__init__()
        if hidden_size <= 0 or not 0 <= proj_size < hidden_size:
            raise ValueError(f"Expected 0 <= proj_size < hidden_size, not {proj_size} and {hidden_size}.")
        self.input_size, self.hidden_size = input_size, hidden_size
        rows = gates * hidden_size
        self.weight_ih = self._parameter([rows, input_size], attrs[0])
        self.weight_hh = self._parameter([rows, proj_size or hidden_size], attrs[1])
        self.bias_ih = self._parameter([rows], attrs[2])
        self.bias_hh = self._parameter([rows], attrs[3])

    def _parameter(self, shape: list[int], attr: Any) -> Any:
        """`attr=False` gives frozen ones, or zeros for a bias."""
        is_bias, bound = len(shape) == 1, self.hidden_size**-0.5
        if attr is not False:
            return self.create_parameter(shape, attr, None, is_bias, Uniform(-bound, bound))
        frozen = self.create_parameter(shape, None, None, is_bias, Constant(0.0 if is_bias else 1.0))
        frozen.stop_gradient = True
        return frozen

    def _projections(self, inputs: Tensor, hidden: Tensor) -> list[Tensor]:
        parts = (inputs, self.weight_ih, self.bias_ih), (hidden, self.weight_hh, self.bias_hh)
        return [
            ops.elementwise_add(ops.matmul_v2(x, weight, trans_y=True), bias) for x, weight, bias in parts
        ]

    def _or_zeros(self, states: Any, inputs: Tensor) -> Any:
        return self.get_initial_states(inputs) if states is None else states

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_GatedCell):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            1, input_size, hidden_size, [weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr]
        )
        check_choice(activation, "activation", ("tanh", "relu"))
        self.activation = activation

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        given, kept = self._projections(inputs, self._or_zeros(states, inputs))
        hidden = getattr(ops, self.activation)(given + kept)
        return hidden, hidden

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.activation == "tanh" else f", activation={self.activation}")


class LSTMCell(_GatedCell):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            4,
            input_size,
            hidden_size,
            [weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr],
            proj_size,
        )
        self.proj_size = proj_size
        if proj_size:
            self.weight_ho = self._parameter([hidden_size, proj_size], weight_hh_attr)

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, cell = self._or_zeros(states, inputs)
        given, kept = self._projections(inputs, hidden)
        enter, forget, new, leave = T.split(given + kept, 4, axis=-1)
        gate = self._gate_activation
        cell = gate(forget) * cell + gate(enter) * self._activation(new)
        hidden = gate(leave) * self._activation(cell)
        if self.proj_size:
            hidden = ops.matmul_v2(hidden, self.weight_ho)
        return hidden, (hidden, cell)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(_GatedCell):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            3, input_size, hidden_size, [weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr]
        )

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, Tensor]:
        hidden = self._or_zeros(states, inputs)
        given, kept = (T.split(x, 3, axis=-1) for x in self._projections(inputs, hidden))
        reset, update = (self._gate_activation(given[i] + kept[i]) for i in (0, 1))
        new = self._activation(given[2] + reset * kept[2])
        hidden = (hidden - new) * update + new
        return hidden, hidden
