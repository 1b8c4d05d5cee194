"""Recurrent layers that are one op each. Those named `dynamic_` take LoD input that is already projected."""

import math
from typing import Any

from ... import tensor as T
from ..._core import unique_name
from ..._core.checks import check_choice, check_dtype, check_type, require
from ..._core.dtype import FLOAT32_64
from ..._core.tensor import Tensor
from ..._ops import ops
from ..._ops.recurrent import packed_lstm_shapes
from ...nn.parameters import make_parameter
from ..legacy import legacy
from .dense import fc

__all__ = ["dynamic_gru", "dynamic_lstm", "dynamic_lstmp", "gru_unit", "lstm", "lstm_unit"]

_ACTIVATIONS = ("identity", "sigmoid", "tanh", "relu")


def check_floats(**tensors: Any) -> None:
    for name, x in tensors.items():
        check_type(x, name, Tensor)
        check_dtype(x.dtype, name, FLOAT32_64)


def _check_inputs(input: Tensor, width: int, **states: Tensor | None) -> None:
    check_floats(input=input, **{name: x for name, x in states.items() if x is not None})
    require(input.shape[-1] in (width, -1), f"The input must have {width} columns, not {input.shape[-1]}.")


def _activations(**names: str) -> dict[str, Any]:
    for attr, name in names.items():
        check_choice(name, attr, _ACTIVATIONS)
    return names


def _lstm_bias(owner: str, attr: Any, hidden: int, use_peepholes: bool, dtype: Any) -> Tensor:
    require(attr is not False, "An LSTM needs its bias, so bias_attr can't be False.")
    return make_parameter(owner, attr, [1, (7 if use_peepholes else 4) * hidden], dtype, is_bias=True)


@legacy
def dynamic_lstm(
    input: Tensor,
    size: int,
    h_0: Tensor | None = None,
    c_0: Tensor | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    dtype: Any = "float32",
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The hidden state and the cell at each token. `size` is four times their width."""
    owner, hidden = name or unique_name.generate("lstm"), size // 4
    _check_inputs(input, 4 * hidden, h_0=h_0, c_0=c_0)
    weight = make_parameter(owner, param_attr, [hidden, 4 * hidden], dtype)
    bias = _lstm_bias(owner, bias_attr, hidden, use_peepholes, dtype)
    attrs = _activations(
        gate_activation=gate_activation,
        cell_activation=cell_activation,
        candidate_activation=candidate_activation,
    )
    return ops.lstm(
        input, h_0, c_0, weight, bias, use_peepholes=use_peepholes, is_reverse=is_reverse, **attrs
    )


@legacy
def dynamic_lstmp(
    input: Tensor,
    size: int,
    proj_size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    proj_activation: str = "tanh",
    dtype: Any = "float32",
    name: str | None = None,
    h_0: Tensor | None = None,
    c_0: Tensor | None = None,
    cell_clip: float | None = None,
    proj_clip: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`dynamic_lstm` with the hidden state projected to `proj_size` columns."""
    owner, hidden = name or unique_name.generate("lstmp"), size // 4
    _check_inputs(input, 4 * hidden, h_0=h_0, c_0=c_0)
    clips: dict[str, Any] = {"cell_clip": cell_clip or 0.0, "proj_clip": proj_clip or 0.0}
    require(min(clips.values()) >= 0, "cell_clip and proj_clip can't be negative.")
    weight = make_parameter(owner, param_attr, [proj_size, 4 * hidden], dtype)
    projection = make_parameter(owner, param_attr, [hidden, proj_size], dtype)
    bias = _lstm_bias(owner, bias_attr, hidden, use_peepholes, dtype)
    attrs = _activations(
        gate_activation=gate_activation,
        cell_activation=cell_activation,
        candidate_activation=candidate_activation,
        proj_activation=proj_activation,
    )
    return ops.lstmp(
        input,
        h_0,
        c_0,
        weight,
        projection,
        bias,
        use_peepholes=use_peepholes,
        is_reverse=is_reverse,
        **clips,
        **attrs,
    )


def _gru_parameters(
    type: str, input: Tensor, hidden: int, param_attr: Any, bias_attr: Any
) -> tuple[Any, Any]:
    owner = unique_name.generate(type)
    weight = make_parameter(owner, param_attr, [hidden, 3 * hidden], input.dtype)
    return weight, make_parameter(owner, bias_attr, [1, 3 * hidden], input.dtype, is_bias=True)


@legacy
def dynamic_gru(
    input: Tensor,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    candidate_activation: str = "tanh",
    h_0: Tensor | None = None,
    origin_mode: bool = False,
) -> Tensor:
    """The hidden state at each token. `size` is its width, a third of the input's."""
    _check_inputs(input, 3 * size, h_0=h_0)
    parameters = _gru_parameters("gru", input, size, param_attr, bias_attr)
    attrs = _activations(gate_activation=gate_activation, activation=candidate_activation)
    return ops.gru(input, h_0, *parameters, is_reverse=is_reverse, origin_mode=origin_mode, **attrs)[-1]


@legacy
def gru_unit(
    input: Tensor,
    hidden: Tensor,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> tuple[Tensor, ...]:
    """One step: the new state, the old one after its reset, and the gates. `size` is the input's width."""
    check_floats(input=input, hidden=hidden)
    check_type(size, "size", int)
    _activations(
        activation=activation, gate_activation=gate_activation
    )  # Paddle checks them, and uses neither.
    parameters = _gru_parameters("gru_unit", input, size // 3, param_attr, bias_attr)
    return ops.gru_unit(input, hidden, *parameters, origin_mode=origin_mode)[::-1]


@legacy
def lstm_unit(
    x_t: Tensor,
    hidden_t_prev: Tensor,
    cell_t_prev: Tensor,
    forget_bias: float = 0.0,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """One step, with its own projection: the new hidden state and cell."""
    check_floats(x_t=x_t, hidden_t_prev=hidden_t_prev, cell_t_prev=cell_t_prev)
    shapes = [list(x.shape) for x in (x_t, hidden_t_prev, cell_t_prev)]
    if any(len(shape) != 2 for shape in shapes) or shapes[1][1] != shapes[2][1]:
        raise ValueError(f"lstm_unit needs three matrices, the last two of one width, not {shapes}.")
    gates = fc(
        T.concat([x_t, hidden_t_prev], 1), 4 * shapes[2][1], param_attr=param_attr, bias_attr=bias_attr
    )
    return ops.lstm_unit(gates, cell_t_prev, forget_bias=forget_bias)[::-1]


@legacy
def lstm(
    input: Tensor,
    init_h: Tensor,
    init_c: Tensor,
    max_len: int,
    hidden_size: int,
    num_layers: int,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    is_test: bool = False,
    name: str | None = None,
    default_initializer: Any = None,
    seed: int = -1,
) -> tuple[Tensor, ...]:
    """Stacked LSTMs over `[time, batch, features]`, with one flat weight: the output, and the last states."""
    check_floats(input=input, init_h=init_h, init_c=init_c)
    for label, number in {"max_len": max_len, "hidden_size": hidden_size, "num_layers": num_layers}.items():
        check_type(number, label, int)
    size = sum(map(math.prod, packed_lstm_shapes(input.shape[-1], hidden_size, num_layers, 1 + is_bidirec)))
    owner = name or unique_name.generate("cudnn_lstm")
    return ops.cudnn_lstm(
        *(
            input,
            init_h,
            init_c,
            make_parameter(owner, None, [size], input.dtype, False, default_initializer),
        ),
        dropout_prob=dropout_prob,
        is_bidirec=is_bidirec,
        hidden_size=hidden_size,
        num_layers=num_layers,
        is_test=is_test,
    )
