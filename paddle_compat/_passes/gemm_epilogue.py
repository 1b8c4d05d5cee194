"""Fusing matmul + bias + activation, and their grad ops, into the gemm kernel's ops."""

from typing import Any

from torch.fx import Node

from .._core.dtype import FLOAT, TO_TORCH
from .._fx.nodes import attrs_of, call_at, grads_of, op_at, op_type, operands, producer, readers, results
from .._graph.variable import GRAD
from .editor import Editor, Output
from .matcher import Chain, Pass, Stage, is_simple

_ACTIVATIONS = "relu gelu"
_DX, _DOUT = "X" + GRAD, "Out" + GRAD


def _grad(node: Node | None) -> Node | None:
    return next(iter(grads_of(node)), None) if node else None


def _readers_of_dx(grad: Node | None) -> list[Node]:
    dx = results(grad).get((_DX, 0)) if grad else None
    return readers(dx) if dx else []


def _activation_attrs(name: str, node: Node | None) -> dict[str, Any]:
    type = call_at(node).entry.type if node else "none"
    return {name: type, "approximate": bool(node and attrs_of(node).get("approximate"))}


class GemmEpilogue(Pass):
    name, order, stages, switches = "fuse_gemm_epilogue", 10, Stage.PROGRAM, ("fuse_gemm_epilogue",)
    pattern = Chain("matmul_v2", "elementwise_add", then=_ACTIVATIONS, most=1)

    def check(self, match: list[Node], editor: Editor) -> bool:
        matmul, add, *activation = match
        values = (*operands(matmul).values(), operands(add)["Y"])
        x, weight, bias = (value.meta["var"] for value in values)
        fits = (
            weight.ndim == 2
            and operands(add)["X"] is matmul
            and bias.shape == matmul.meta["var"].shape[-1:] != (-1,)
            and (x.ndim == 2 if attrs_of(matmul)["trans_x"] else x.ndim >= 2)
            and attrs_of(add)["axis"] in (-1, x.ndim - 1)
            and x.dtype == weight.dtype == bias.dtype
            and TO_TORCH[x.dtype] in FLOAT
        )
        # The product's gradient passes from one grad op to the other, and nowhere else.
        if not fits or _readers_of_dx(_grad(add)) != grads_of(matmul):
            return False
        kept = [(value, _grad(add)) for value in values] + [(node, _grad(node)) for node in activation]
        return all(grad is None or editor.holds(value, grad) for value, grad in kept)

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        matmul, add, activation = match[0], match[1], next(iter(match[2:]), None)
        last, grad = match[-1], _grad(activation)
        outputs: dict[str, list[Output]] = {"Out": [(last, "Out")]}
        if activation and grad:
            grad = _detached(grad, activation, editor)
            outputs |= {"ReserveSpace": [(add, "Out")]} if op_type(activation) == "gelu" else {}
        flips = {name: bool(attrs_of(matmul)[name]) for name in ("trans_x", "trans_y")}
        inputs = operands(matmul) | {"Bias": operands(add)["Y"]}
        attrs = flips | _activation_attrs("activation", activation)
        fused = editor.add(last, "fused_gemm_epilogue", inputs, outputs, attrs)
        fused.meta["activation_grad"] = grad
        editor.keep_fetchable(fused, *match[: 1 if "ReserveSpace" in outputs else -1])
        if add_grad := _grad(add):
            _fuse_backward(matmul, add_grad, flips, editor)
        editor.erase(*match)


def _detached(grad: Node, forward: Node, editor: Editor) -> Node:
    """An activation's grad op that runs from the values that it reads, so that its forward op can go."""
    gradient: Any = call_at(forward).entry.gradient
    given = operands(forward) | operands(grad) | {"Out": forward}
    inputs = {take: given[take] for take in gradient.takes}
    alone = editor.add(grad, call_at(grad).type, inputs, {_DX: [(grad, _DX)]}, op_at(grad).attrs)
    editor.erase(grad)
    return alone


def _absorbed(matmul: Node, editor: Editor) -> tuple[Node, Node | None] | tuple[None, None]:
    """The grad op of the activation before the matmul, if the backward op can take it in, and its input."""
    source = producer(operands(matmul)["X"])
    grad, x = source.meta.get("activation_grad"), None
    if grad:
        x = operands(grad).get("X")
    elif op_type(source) in _ACTIVATIONS.split() and is_simple(source, like=matmul):
        grad, x = _grad(source), operands(source)["X"]
    if not grad or _readers_of_dx(_grad(matmul)) != [grad] or attrs_of(matmul)["trans_x"]:
        return None, None
    return (grad, x) if x is None or editor.holds(x, grad) else (None, None)


def _fuse_backward(matmul: Node, add_grad: Node, flips: dict[str, bool], editor: Editor) -> None:
    matmul_grad, dout = _grad(matmul), operands(add_grad)[_DOUT]
    absorbed, activated = _absorbed(matmul, editor)
    sources = {"DX": (absorbed or matmul_grad, "X"), "DY": (matmul_grad, "Y"), "DBias": (add_grad, "Y")}
    outputs = {slot: [(node, own + GRAD)] if node else [] for slot, (node, own) in sources.items()}
    reserved = activated if op_type(absorbed) == "gelu_grad" else None
    inputs = {"DOut": dout, **operands(matmul), "ReserveSpace": reserved}
    attrs = flips | _activation_attrs("activation_grad", absorbed)
    attrs["needs"] = tuple(any(op_at(node).output(own) for node, own in old) for old in outputs.values())
    fused = op_at(editor.add(add_grad, "fused_gemm_epilogue_grad", inputs, outputs, attrs))
    make, labels = fused.block.make_op, {"op_role": fused.attrs["op_role"]}
    if between := op_at(add_grad).output(_DX):
        fused.elided.append(make("assign", {"X": fused.input("DOut")}, {"Out": between}, labels))
    if absorbed and matmul_grad:
        given, dx = {"X": fused.input("DOut"), "Y": fused.input("Y")}, op_at(matmul_grad).output(_DX)
        fused.elided.append(make("matmul_v2", given, {"Out": dx}, labels | {"trans_y": not flips["trans_y"]}))
    editor.erase(add_grad, matmul_grad, absorbed)
