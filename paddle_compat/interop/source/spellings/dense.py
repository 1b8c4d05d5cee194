"""Matrix products, embeddings and attention."""

import math
import re
from collections.abc import Sequence

import torch

from ..expressions import Code, Value, as_code, call, changed, code
from ..sites import Input, Result, Site, Spelled, spells
from ..weights import Held, Weight, construction
from .shapes import like_swapped, swapped


def is_layers_own(weight: Input) -> bool:
    """A parameter that the model's author gave a name of its own keeps that name, so it joins no layer."""
    return isinstance(weight, Weight) and (not weight.is_exact or weight.path[-1] == "weight")


@spells("linear")
def linear(site: Site, x: Input | Code, weight: Input, bias: Input | None, *, trans_y: bool) -> Result:
    if isinstance(weight, Weight) and is_layers_own(weight):
        inputs, outputs = weight.shape[::-1] if trans_y else weight.shape
        sizes = {"in_features": inputs, "out_features": outputs}
        made = construction("nn.Linear", **sizes, bias=bias is not None, defaults={"bias": True})
        held = Held(bias, shape=(outputs,)) if isinstance(bias, Weight) else bias
        if layer := site.layer(made, weight=Held(weight, not trans_y), bias=held):
            return code("{}({})", layer, x)
    if trans_y:
        return call("F.linear", x, weight, *[bias] * (bias is not None))
    return code("{} @ {}", x, weight) if bias is None else code("{} @ {} + {}", x, weight, bias)


def _flipped(x: Input, is_flipped: bool) -> Input | Code:
    return code("{}.T" if x.ndim == 2 else "{}.transpose(-2, -1)", x) if is_flipped and x.ndim > 1 else x


@spells("matmul_v2")
def matmul_v2(site: Site, x: Input, y: Input, *, trans_x: bool, trans_y: bool) -> Result:
    if x.dtype is not y.dtype and any(z.dtype and z.dtype.is_complex for z in (x, y)):
        return None
    if isinstance(y, Weight) and y.ndim == 2 and y.is_parameter:
        return linear(site, _flipped(x, trans_x), y, None, trans_y=trans_y)
    return code("{} @ {}", _flipped(x, trans_x), _flipped(y, trans_y))


@spells("matmul")
def matmul(site: Site, x: Input, y: Input, *, transpose_X: bool, transpose_Y: bool, alpha: float) -> Result:
    product = (
        matmul_v2(site, x, y, trans_x=transpose_X, trans_y=transpose_Y) if min(x.ndim, y.ndim) > 1 else None
    )
    return product if alpha == 1 or product is None else code("{} * {}", product, alpha)


@spells("fc")
def fc(
    site: Site, x: Input, weight: Input, bias: Input | None, *, in_num_col_dims: int, activation_type: str
) -> Result:
    is_vector = (
        bias is None or bias.shape == weight.shape[1:] or isinstance(bias, Weight) and bias.shape[:-1] == (1,)
    )
    if (
        weight.ndim != 2
        or not is_vector
        or activation_type not in ("", "relu")
        or not 0 < in_num_col_dims < x.ndim
    ):
        return None
    rows = x if in_num_col_dims == x.ndim - 1 else call(".flatten", x, in_num_col_dims)
    out = linear(site, rows, weight, bias, trans_y=False)
    return call("F.relu", out) if activation_type else out


@spells("mul")
def mul(site: Site, x: Input, y: Input, *, x_num_col_dims: int) -> Result:
    return fc(site, x, y, None, in_num_col_dims=x_num_col_dims, activation_type="")


@spells("fused_gemm_epilogue")
def gemm_epilogue(
    site: Site,
    x: Input,
    y: Input,
    bias: Input,
    *,
    trans_x: bool,
    trans_y: bool,
    activation: str,
    approximate: bool,
) -> Result:
    out = linear(site, code("{}.movedim(0, -1)", x) if trans_x else x, y, bias, trans_y=trans_y)
    if activation == "gelu":
        return call("F.gelu", out, **({"approximate": "tanh"} if approximate else {}))
    return call("F.relu", out) if activation == "relu" else out


@spells("einsum")
def einsum(site: Site, operands: Sequence[Input], *, equation: str) -> Result:
    wanted = equation.partition("->")[2].replace("...", "").strip()
    is_plain = re.fullmatch("[a-zA-Z]*", wanted) and len(set(wanted)) == len(wanted)
    return (
        call("torch.einsum", equation, *operands)
        if is_plain and len({x.dtype for x in operands}) == 1
        else None
    )


@spells("lookup_table_v2", ignores="is_sparse")
def embedding(site: Site, table: Input, ids: Input | Code, *, padding_idx: int) -> Result:
    if not isinstance(table, Weight) or table.ndim != 2 or not -1 <= padding_idx < table.shape[0]:
        return None
    if isinstance(ids, Value) and ids.dtype not in (torch.int32, torch.int64):
        ids = call(".long", ids)
    padding = {"padding_idx": None if padding_idx < 0 else padding_idx}
    sizes = {"num_embeddings": table.shape[0], "embedding_dim": table.shape[1]}
    made = construction("nn.Embedding", **sizes, **padding, defaults={"padding_idx": None})
    layer = site.layer(made, weight=table) if is_layers_own(table) else None
    rows = code("{}({})", layer, ids) if layer else call("F.embedding", ids, table)
    if padding_idx < 0 or layer and not table.value[padding_idx].any():
        return rows
    return code(
        "{} * ({} != {}).unsqueeze(-1)", rows, ids, padding_idx
    )  # Paddle gives zeros whatever the row holds.


@spells("lookup_table", ignores="is_sparse")
def column_embedding(site: Site, table: Input, ids: Input, *, padding_idx: int) -> Result:
    is_usual = ids.dtype in (torch.int32, torch.int64)
    return embedding(site, table, call(".squeeze", ids, -1), padding_idx=padding_idx) if is_usual else None


def _named(x: Input | Code, name: str) -> Code:
    if isinstance(x, Value) and x.hint == "out" and not x.is_named:
        x.hint, x.is_named = name, True
    return as_code(x)


@spells("attention")
def attention(
    site: Site,
    q: Input,
    k: Input,
    v: Input,
    mask: Input | None,
    *,
    scale: float | None,
    dropout: float,
    is_test: bool,
    causal: bool = False,
    trans_k: bool = False,
) -> Result:
    options: dict[str, object] = {} if mask is None else {"attn_mask": _named(mask, "mask")}
    if dropout and site.follows_mode(is_test):
        options["dropout_p"] = code("{} if self.training else 0.0", dropout)
    elif dropout and not is_test:
        options["dropout_p"] = dropout
    is_usual = scale is None or q.shape[-1] > 0 and math.isclose(scale, q.shape[-1] ** -0.5, rel_tol=1e-6)
    options |= changed(
        {"is_causal": False, "scale": None}, is_causal=causal, scale=None if is_usual else scale
    )
    key = swapped(site, k, k.ndim - 2, k.ndim - 1) if trans_k else k
    given = (_named(x, name) for x, name in zip((q, key, v), "qkv"))
    return Spelled(call("F.scaled_dot_product_attention", *given, **options))


@spells("flash_attn")
def flash_attention(
    site: Site, *inputs: Input | None, dropout: float, causal: bool, is_test: bool, scale: float | None
) -> Result:
    q, k, v, mask = inputs
    assert q and k and v
    is_masked = mask is not None and (causal or mask.ndim < 2 or mask.dtype not in (q.dtype, torch.bool))
    if is_masked or q.shape[2] != k.shape[2]:
        return None
    q, k, v = (
        site.tensor(swapped(site, x, 1, 2), like_swapped(x, 1, 2), name) for x, name in zip((q, k, v), "qkv")
    )
    out = attention(site, q, k, v, mask, scale=scale, dropout=dropout, is_test=is_test, causal=causal)
    assert isinstance(out, Spelled)
    return call(".transpose", site.tensor(out.value, like_swapped(site.result, 1, 2)), 1, 2)
