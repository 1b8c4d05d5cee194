"""Fusing matmul + bias + activation, and their grad ops, into the gemm kernel's ops."""

from dataclasses import dataclass
from typing import Any

from ..._core.dtype import FLOAT, TO_TORCH
from ..._ops import find_op
from ..block import Block
from ..collector import collector_paused
from ..dataflow import Dataflow, Value
from ..operator import Operator, Slots
from ..variable import GRAD

_ACTIVATIONS = ("relu", "gelu")


@dataclass
class _Linear:
    matmul: Operator
    add: Operator
    #: The activation that follows, if the forward op takes it in.
    activation: Operator | None
    #: The grad op of the activation that feeds the matmul, if the backward op takes it in.
    absorbed: Operator | None


@collector_paused()
def fuse_gemm_epilogue(block: Block) -> None:
    _Fusion(block).run()


class _Fusion:
    def __init__(self, block: Block) -> None:
        self.block, self.flow = block, Dataflow(block.ops)

    def run(self) -> None:
        linears = [found for op in self.flow.ops if op.type == "matmul_v2" and (found := self._match(op))]
        for linear in linears:
            self._add_forward(linear)
            self._add_backward(linear)
        absorbed = {linear.absorbed for linear in linears}
        for linear in linears:
            gone = [linear.matmul, linear.add, self._grad(linear.matmul), self._grad(linear.add)]
            for op in filter(None, [*gone, linear.activation, linear.absorbed]):
                self.block.erase(op)
            if (grad := self._grad(linear.activation)) is not None and grad not in absorbed:
                self._detach(grad)

    def _input(self, op: Operator, slot: str) -> Any:
        return self.flow.inputs[op][slot][0]

    def _output(self, op: Operator | None, slot: str) -> Any:
        return None if op is None else next(iter(self.flow.outputs[op].get(slot, ())), None)

    def _grad(self, op: Operator | None) -> Any:
        return next(iter(self.flow.grads.get(op, ())), None) if op else None

    def _only_reader(self, value: Value) -> Operator | None:
        """The one op that uses a temporary, its grad ops aside."""
        readers = [op for op in value.readers if op not in self.flow.forward]
        is_temporary = len(self.flow.history[value.name]) == 1 and not self._var(value).persistable
        is_local = value.name in self.block.vars
        return readers[0] if len(readers) == 1 and is_temporary and is_local else None

    def _var(self, value: Value) -> Any:
        return self.block._var_recursive(value.name)

    def _is_simple(self, op: Operator, like: Operator) -> bool:
        """On the same device, and differentiated at most once."""
        grads = self.flow.grads.get(op, [])
        same_device = op.attrs.get("op_device") == like.attrs.get("op_device")
        return same_device and len(grads) <= 1 and not any(grad in self.flow.grads for grad in grads)

    def _match(self, matmul: Operator) -> _Linear | None:
        product = self._output(matmul, "Out")
        add = self._only_reader(product)
        if add is None or add.type != "elementwise_add" or self._input(add, "X") is not product:
            return None
        operands = self._input(matmul, "X"), self._input(matmul, "Y"), self._input(add, "Y")
        x, weight, bias = map(self._var, operands)
        fits = (
            weight.ndim == 2
            and bias.shape == self._var(product).shape[-1:] != (-1,)
            and (x.ndim == 2 if matmul.attrs.get("trans_x") else x.ndim >= 2)
            and add.attrs.get("axis", -1) in (-1, x.ndim - 1)
            and x.dtype == weight.dtype == bias.dtype
            and TO_TORCH[x.dtype] in FLOAT
        )
        if not (fits and self._is_simple(matmul, matmul) and self._is_simple(add, matmul)):
            return None
        activation = self._activation_after(add)
        last = self._grad(add) or activation or add
        if not all(self.flow.holds_until(value, last) for value in operands) or not self._grads_chain(
            matmul, add
        ):
            return None
        return _Linear(matmul, add, activation, self._activation_grad_before(matmul))

    def _grads_chain(self, matmul: Operator, add: Operator) -> bool:
        """Whether the product's gradient passes from one grad op to the other, and nowhere else."""
        between, grad = self._output(self._grad(add), "X" + GRAD), self._grad(matmul)
        if grad is None:
            return between is None or not between.readers
        return between is not None and between.readers == [grad]

    def _activation_after(self, add: Operator) -> Operator | None:
        op = self._only_reader(self._output(add, "Out"))
        if op is None or op.type not in _ACTIVATIONS or not self._is_simple(op, add):
            return None
        grad = self._grad(op)
        return op if grad is None or self.flow.holds_until(self._output(op, "Out"), grad) else None

    def _activation_grad_before(self, matmul: Operator) -> Operator | None:
        x, dx = self._input(matmul, "X"), self._output(self._grad(matmul), "X" + GRAD)
        if x.writer is None or x.writer.type not in _ACTIVATIONS or not self._is_simple(x.writer, matmul):
            return None
        grad = self._grad(x.writer)
        if grad is None or dx is None or dx.readers != [grad] or matmul.attrs.get("trans_x"):
            return None
        return grad if self.flow.holds_until(self._input(x.writer, "X"), grad) else None

    def _make(self, like: Operator, type: str, inputs: Any, outputs: Any, attrs: Any = None) -> Operator:
        labels = {name: like.attrs[name] for name in ("op_role", "op_device") if name in like.attrs}
        op = self.block.make_op(type, inputs, outputs, labels | (attrs or {}))
        op.line = like.line
        return op

    def _add_forward(self, linear: _Linear) -> None:
        matmul, add, activation = linear.matmul, linear.add, linear.activation
        last = activation or add
        outputs, elided = {"Out": last.outputs["Out"]}, [matmul._copy_to(self.block)]
        if activation is not None and activation.type == "gelu" and self._grad(activation):
            outputs["ReserveSpace"] = add.outputs["Out"]
        elif activation is not None:
            elided.append(add._copy_to(self.block))
        attrs = {**_transposes(matmul), **_activation_attrs("activation", activation)}
        fused = self._make(
            last, "fused_gemm_epilogue", {**matmul.inputs, "Bias": add.inputs["Y"]}, outputs, attrs
        )
        fused.elided = elided
        self.block.place(fused, before=last)

    def _add_backward(self, linear: _Linear) -> None:
        matmul, absorbed = linear.matmul, linear.absorbed
        add_grad, matmul_grad = self._grad(linear.add), self._grad(matmul)
        if add_grad is None:
            return
        dout = add_grad.inputs["Out" + GRAD]
        sources = {"DX": (absorbed or matmul_grad, "X"), "DY": (matmul_grad, "Y"), "DBias": (add_grad, "Y")}
        outputs: Slots = {slot: op.output(name + GRAD) if op else [] for slot, (op, name) in sources.items()}
        inputs = {"DOut": dout, **matmul.inputs}
        if absorbed is not None and absorbed.type == "gelu_grad":
            inputs["ReserveSpace"] = absorbed.inputs["X"]
        attrs = {**_transposes(matmul), **_activation_attrs("activation_grad", absorbed)}
        attrs["needs"] = tuple(map(bool, outputs.values()))
        fused = self._make(add_grad, "fused_gemm_epilogue_grad", inputs, outputs, attrs)
        if product_grad := add_grad.output("X" + GRAD):
            fused.elided.append(self._make(add_grad, "assign", {"X": dout}, {"Out": product_grad}))
        if absorbed is not None:
            flipped = {"trans_y": not matmul.attrs.get("trans_y")}
            operands, result = {"X": dout, "Y": matmul.inputs["Y"]}, {"Out": matmul_grad.outputs["X" + GRAD]}
            fused.elided.append(self._make(add_grad, "matmul_v2", operands, result, flipped))
        self.block.place(fused, before=add_grad)

    def _detach(self, grad: Operator) -> None:
        """Let an activation's grad op, whose forward op is gone, run from the variables that it names."""
        forward = self.flow.forward[grad]
        named = {**forward.outputs, **grad.inputs}
        gradient: Any = find_op(forward.type).gradient
        grad.inputs = {take: list(named[take]) for take in gradient.takes}
        grad.forward_id = None


def _transposes(matmul: Operator) -> dict[str, bool]:
    return {name: bool(matmul.attrs.get(name)) for name in ("trans_x", "trans_y")}


def _activation_attrs(name: str, op: Operator | None) -> dict[str, Any]:
    return {name: op.type if op else "none", "approximate": bool(op and op.attrs.get("approximate"))}
