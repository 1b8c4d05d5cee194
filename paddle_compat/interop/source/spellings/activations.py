"""Activations and dropout."""

import math
from collections.abc import Mapping, Sequence

from ..expressions import call, changed, code
from ..sites import Input, Result, Site, Spelled, is_float, spells
from ..weights import Held, Weight, construction


def _applied(
    x: Input, function: str, module: str, defaults: Mapping[str, object] | None = None, **options: object
) -> Result:
    made = construction(f"nn.{module}", defaults=defaults, **options)
    return Spelled(call(function, x, **changed(defaults or {}, **options)), made) if is_float(x) else None


def _plain(type: str, function: str, module: str) -> None:
    spells(type)(lambda site, x: _applied(x, function, module))


_plain("relu", "F.relu", "ReLU")
_plain("relu6", "F.relu6", "ReLU6")
_plain("sigmoid", "torch.sigmoid", "Sigmoid")
_plain("tanh", "torch.tanh", "Tanh")
_plain("silu swish", "F.silu", "SiLU")
_plain("hard_swish", "F.hardswish", "Hardswish")
_plain("mish", "F.mish", "Mish")
_plain("selu", "F.selu", "SELU")
_plain("softsign", "F.softsign", "Softsign")
_plain("logsigmoid", "F.logsigmoid", "LogSigmoid")
_plain("tanh_shrink", "F.tanhshrink", "Tanhshrink")


@spells("gelu")
def gelu(site: Site, x: Input, *, approximate: bool) -> Result:
    return _applied(
        x, "F.gelu", "GELU", {"approximate": "none"}, approximate="tanh" if approximate else "none"
    )


@spells("leaky_relu")
def leaky_relu(site: Site, x: Input, *, alpha: float) -> Result:
    return _applied(x, "F.leaky_relu", "LeakyReLU", {"negative_slope": 0.01}, negative_slope=alpha)


@spells("elu")
def elu(site: Site, x: Input, *, alpha: float) -> Result:
    return _applied(x, "F.elu", "ELU", {"alpha": 1.0}, alpha=alpha)


@spells("brelu")
def hardtanh(site: Site, x: Input, *, t_min: float, t_max: float) -> Result:
    return _applied(
        x, "F.hardtanh", "Hardtanh", {"min_val": -1.0, "max_val": 1.0}, min_val=t_min, max_val=t_max
    )


@spells("softplus")
def softplus(site: Site, x: Input, *, beta: float, threshold: float) -> Result:
    return _applied(
        x, "F.softplus", "Softplus", {"beta": 1.0, "threshold": 20.0}, beta=beta, threshold=threshold
    )


@spells("hard_sigmoid")
def hard_sigmoid(site: Site, x: Input, *, slope: float, offset: float) -> Result:
    if offset == 0.5 and math.isclose(slope, 1 / 6, rel_tol=1e-6):
        return _applied(x, "F.hardsigmoid", "Hardsigmoid")
    return code("({} * {} + {}).clamp(0, 1)", slope, x, offset)


@spells("softmax")
def softmax(site: Site, x: Input, *, axis: int) -> Result:
    return _applied(x, "F.softmax", "Softmax", {"dim": None}, dim=axis)


@spells("log_softmax", loose=True)
def log_softmax(site: Site, x: Input, *, axis: int) -> Result:
    return _applied(x, "F.log_softmax", "LogSoftmax", {"dim": None}, dim=axis)


@spells("prelu")
def prelu(site: Site, x: Input, alpha: Input, *, mode: str, data_format: str) -> Result:
    if not isinstance(alpha, Weight) or mode == "element" or mode == "channel" and data_format[1:2] != "C":
        return None
    count = alpha.value.numel()
    layer = site.layer(construction("nn.PReLU", num_parameters=count), weight=Held(alpha, shape=(count,)))
    return layer and code("{}({})", layer, x)


@spells("dropout dropout_nd", ignores="fix_seed seed")
def dropout(
    site: Site,
    x: Input,
    seed: Input | None,
    *,
    dropout_prob: float,
    is_test: bool,
    dropout_implementation: str,
    axis: Sequence[int],
) -> Result:
    by_channel = list(axis) == [0, 1] and 3 <= x.ndim <= 5
    if (
        dropout_prob == 0
        or is_test
        and not site.follows_mode(is_test)
        and dropout_implementation == "upscale_in_train"
    ):
        return x
    if axis and not by_channel or not site.follows_mode(is_test) and is_test:
        return None
    suffix = f"{x.ndim - 2}d" * by_channel
    value = code(
        f"F.dropout{suffix}({{}}, {{}}{', self.training' * site.follows_mode(is_test)})", x, dropout_prob
    )
    if dropout_implementation != "upscale_in_train":
        return code("{} * {}", value, round(1 - dropout_prob, 9))
    return Spelled(
        value, construction(f"nn.Dropout{suffix}", p=dropout_prob) if site.follows_mode(is_test) else None
    )
