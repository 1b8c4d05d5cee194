"""Fusing an activation into the sum or the batch norm before it, in the forward and the backward pass."""

from itertools import pairwise
from typing import ClassVar

from torch.fx import Node

from .._core.dtype import FLOAT
from .._fx.nodes import attrs_of, call_at, dense_dtype, grads_of, op_at, operands, producer, readers, results
from .._graph.variable import GRAD
from .._ops.fused_activation import ACTIVATIONS
from .editor import Editor
from .matcher import Chain, Pass, Stage

_ACTIVATIONS = " ".join(ACTIVATIONS)


def _slot_from(earlier: Node, node: Node) -> str:
    return next(slot for slot, value in operands(node).items() if value and producer(value) is earlier)


class _Fusion(Pass):
    stages = Stage.PROGRAM
    fused: ClassVar[str]

    def check(self, match: list[Node], editor: Editor) -> bool:
        dtypes = {dense_dtype(x) for node in match for slot, x in operands(node).items() if slot in "XY"}
        if len(dtypes) != 1 or not dtypes <= FLOAT or len({len(grads_of(node)) for node in match}) != 1:
            return False
        # If the ops are differentiated, each passes its gradient only to the next.
        for earlier, node in pairwise(match):
            for grad in grads_of(node):
                passed = results(grad).get((_slot_from(earlier, node) + GRAD, 0))
                if passed is None or readers(passed) != grads_of(earlier):
                    return False
        return True

    def attrs(self, match: list[Node]) -> dict[str, object]:
        own = {name: value for name, value in attrs_of(match[0]).items() if name != "all_outputs"}
        return own | {"act_type": call_at(match[-1]).type}

    def sources(self, match: list[Node]) -> dict[str, tuple[Node, str]]:
        """For each of the fused op's input slots, the op and the slot that it stands for."""
        return {slot: (match[0], slot) for slot in operands(match[0])}

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        first, last, sources, attrs = match[0], match[-1], self.sources(match), self.attrs(match)
        main = call_at(first).outputs[0].name
        inputs = {slot: operands(node)[own] for slot, (node, own) in sources.items()}
        outputs = {slot: [(first, slot)] for slot in op_at(first).outputs} | {main: [(last, "Out")]}
        fused = editor.add(last, self.fused, inputs, outputs, attrs)
        editor.keep_fetchable(fused, *match[:-1])
        if grads := {node: grad for node in match for grad in grads_of(node)}:
            asked = {slot + GRAD: (grads[node], own + GRAD) for slot, (node, own) in sources.items()}
            outputs = {slot: [(grad, own)] for slot, (grad, own) in asked.items() if op_at(grad).output(own)}
            trained = [name for grad in grads.values() for name in op_at(grad).attrs.get("op_role_var", ())]
            seed = {main + GRAD: operands(grads[last])["Out" + GRAD]}
            editor.add(
                grads[last], f"{self.fused}_grad", seed, outputs, attrs | {"op_role_var": trained}, fused
            )
        editor.erase(*match, *grads.values())


class BatchNormAddActivation(_Fusion):
    name, order, fused = "fuse_bn_add_act", 20, "fused_bn_add_activation"
    # The first is on by default, so alone it does nothing.
    switches = ("fuse_bn_add_act_ops fuse_bn_act_ops",)
    pattern = Chain("batch_norm", "elementwise_add", _ACTIVATIONS)

    def check(self, match: list[Node], editor: Editor) -> bool:
        x, y = operands(match[1]).values()
        return x is not y and x.meta["var"].shape == y.meta["var"].shape and super().check(match, editor)

    def sources(self, match: list[Node]) -> dict[str, tuple[Node, str]]:
        return super().sources(match) | {"Z": (match[1], "Y" if _slot_from(*match[:2]) == "X" else "X")}


class BatchNormActivation(_Fusion):
    name, order, fused, switches = "fuse_bn_act", 30, "fused_batch_norm_act", ("fuse_bn_act_ops",)
    pattern = Chain("batch_norm", _ACTIVATIONS)


class AddActivation(_Fusion):
    name, order, fused = "fuse_elewise_add_act", 40, "fused_elemwise_add_activation"
    switches = ("fuse_elewise_add_act_ops",)
    pattern = Chain("elementwise_add", _ACTIVATIONS)

    def attrs(self, match: list[Node]) -> dict[str, object]:
        return {"axis": attrs_of(match[0])["axis"], "functor_list": [call_at(n).type for n in match[::-1]]}
