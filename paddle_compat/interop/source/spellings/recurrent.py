"""Recurrent networks, and their cells."""

from collections.abc import Sequence

from ..expressions import Code, Expr, Text, Value, call, code
from ..sites import Copied, Input, Result, Site, spells
from ..stand_ins import run_padded
from ..statements import Assign
from ..weights import Held, Weight, construction
from .shapes import like_swapped

_DEFAULTS = {
    "num_layers": 1,
    "nonlinearity": "tanh",
    "bias": True,
    "batch_first": False,
    "dropout": 0.0,
    "bidirectional": False,
    "proj_size": 0,
}
_CLASSES = {"LSTM": "nn.LSTM", "GRU": "nn.GRU", "RNN_TANH": "nn.RNN", "RNN_RELU": "nn.RNN"}


def _is_zeros(site: Site, x: Input) -> bool:
    made = site.definitions.get(x) if isinstance(x, Value) else None
    return isinstance(made, Expr) and made.template.startswith("torch.zeros(")


def _states(site: Site, states: Sequence[Input]) -> list[object]:
    """The argument for the first states. torch's layers start from zeros without one."""
    return (
        [] if all(_is_zeros(site, x) for x in states) else [states[0] if len(states) == 1 else tuple(states)]
    )


@spells("rnn", gives_all=True)
def rnn(
    site: Site,
    x: Input,
    states: Sequence[Input],
    weights: Sequence[Input],
    lengths: Input | None,
    *,
    dropout_prob: float,
    is_bidirec: bool,
    num_layers: int,
    mode: str,
    is_test: bool,
) -> Result:
    cells = [
        f"l{i}{side}"
        for i in range(min(num_layers, len(weights)))
        for side in ["", "_reverse"][: 1 + is_bidirec]
    ]
    names = [
        f"{kind}_{part}_{cell}" for kind in ("weight", "bias") for cell in cells for part in ("ih", "hh")
    ]
    if mode not in _CLASSES or len(weights) not in (2 * len(cells), 4 * len(cells), 5 * len(cells)):
        return None
    tensors: dict[str, Input | Held] = dict(zip(names, weights))
    for cell, projection in zip(cells, weights[len(names) :]):
        tensors[f"weight_hr_{cell}"] = (
            Held(projection, True) if isinstance(projection, Weight) else projection
        )
    earlier = site.made_by(x, "{}.transpose({}, {})")
    batch_first = earlier is not None and earlier[1:] == (Text("0"), Text("1"))
    width, is_projected = weights[1].shape[1], len(weights) > len(names)
    made = construction(
        _CLASSES[mode],
        input_size=weights[0].shape[1],
        hidden_size=weights[1].shape[0] // 4 if is_projected else width,
        num_layers=num_layers,
        nonlinearity="relu" if mode == "RNN_RELU" else "tanh",
        bias=len(weights) > 2 * len(cells),
        batch_first=batch_first,
        dropout=dropout_prob if num_layers > 1 and site.follows_mode(is_test) else 0.0,
        bidirectional=is_bidirec,
        proj_size=width if is_projected else 0,
        defaults=_DEFAULTS,
    )
    if (layer := site.layer(made, **tensors)) is None:
        return None
    given: list[object] = [earlier[0] if earlier and batch_first else x, *_states(site, states)]
    if lengths is not None:
        given[1:1], given[:0] = [lengths], [layer]
    value = code(
        f"{{}}({', '.join(['{}'] * len(given))})", layer if lengths is None else Copied(run_padded), *given
    )
    out = like_swapped(site.result, 0, 1) if batch_first else Value("out", site.result.shape, x.dtype)
    finals = [
        Value(name, state.shape, x.dtype, is_named=True) for name, state in zip(("hidden", "cell"), states)
    ]
    site.add(Assign([out, [*finals] if mode == "LSTM" else finals[0]], value))
    return [call(".transpose", out, 0, 1) if batch_first else out, [*finals]]


def _cell(site: Site, name: str, x: Input, states: Sequence[Input], weights: Sequence[Input]) -> Code:
    made = construction(
        f"nn.{name.upper()}Cell", input_size=weights[0].shape[1], hidden_size=weights[1].shape[1]
    )
    if layer := site.layer(made, **dict(zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), weights))):
        given = [x, *_states(site, states)]
        return code(f"{{}}({', '.join(['{}'] * len(given))})", layer, *given)
    return call(f"torch.{name}_cell", x, states[0] if len(states) == 1 else tuple(states), *weights)


@spells("gru_cell")
def gru_cell(site: Site, x: Input, hidden: Input, *weights: Input) -> Result:
    return site.tensor(_cell(site, "gru", x, [hidden], weights), hint="hidden")


@spells("lstm_cell", gives_all=True)
def lstm_cell(site: Site, x: Input, hidden: Input, cell: Input, *weights: Input) -> Result:
    states = [Value(name, hidden.shape, x.dtype, is_named=True) for name in ("hidden", "cell")]
    site.add(Assign([*states], _cell(site, "lstm", x, [hidden, cell], weights)))
    return [*states]
