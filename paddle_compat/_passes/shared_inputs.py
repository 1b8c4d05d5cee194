"""Making one product of the packed linear layers that read one input, as attention's three do."""

import torch
from torch.fx import Node

from .._core import unique_name
from .._fx.nodes import attrs_of, op_at, op_type, operands, readers, result
from .._graph.variable import Variable
from .editor import Editor
from .matcher import Chain, Pass, Stage

#: Past this many weights, a layer takes far longer than its call, and joining would only copy them.
_LARGEST = 1 << 20


class SharedInputs(Pass):
    """It follows `PackedLinears`, under the same name, so its pattern has the ops that those are made from."""

    name, order, stages = "fc_fuse_pass", 21, Stage.ONEDNN
    pattern = Chain("packed_linear matmul_v2 matmul mul")

    def check(self, match: list[Node], editor: Editor) -> bool:
        layers = _siblings(match[0], editor) if op_type(match[0]) == "packed_linear" else []
        return len(layers) > 1 and layers[0] is match[0]

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        layers = _siblings(match[0], editor)
        first, each = layers[0], list(map(operands, layers))
        block, inputs = op_at(first).block, {"Input": each[0]["Input"]}
        like = result(first, "Out", 0).meta["var"]
        while (name := unique_name.generate("joined_linear")) in block.vars:
            pass
        for slot in ("W", "Bias") if each[0]["Bias"] else ("W",):
            value = torch.cat([own[slot].meta["value"].detach() for own in each], -1)
            inputs[slot] = editor.add_constant(block, f"{name}@{slot}", value)
        widths = [own["W"].meta["value"].shape[1] for own in each]
        Variable(block, name=name, shape=[*like.shape[:-1], sum(widths)], dtype=like.dtype)
        joined = editor.add(first, "packed_linear", inputs, {"Out": [name]}, attrs_of(first))
        outputs = {"Out": [(layer, "Out") for layer in layers]}
        editor.add(first, "split", {"X": result(joined, "Out", 0)}, outputs, {"sections": widths, "axis": -1})
        editor.erase(*layers)


def _siblings(node: Node, editor: Editor) -> list[Node]:
    """The small layers, in order, that have this one's input and settings."""
    given = operands(node)

    def is_alike(other: Node) -> bool:
        if op_type(other) != "packed_linear" or attrs_of(other) != attrs_of(node):
            return False
        own = operands(other)
        is_same = own["Input"] is given["Input"] and bool(own["Bias"]) == bool(given["Bias"])
        # An unrolled loop would get a copy of its weights for each step.
        is_small = 0 < own["W"].meta["value"].numel() <= _LARGEST and len(readers(own["W"])) == 1
        return is_same and is_small and editor.is_temporary(result(other, "Out", 0))

    return sorted(filter(is_alike, readers(given["Input"])))
