"""Running a GRU and the `fc` before it as one op, where no gradient is taken. A tagger is little else."""

from torch.fx import Node

from .._fx.nodes import attrs_of, grads_of, operands, producer, readers, results
from .editor import Editor
from .matcher import Chain, Pass, Stage


class ProjectedGru(Pass):
    name, order, stages = "projected_gru", 45, Stage.RUN
    pattern = Chain("mul", "elementwise_add", "gru")

    def check(self, match: list[Node], editor: Editor) -> bool:
        product, add, gru = map(operands, match)
        is_in_line = producer(add["X"]) is match[0] and producer(gru["Input"]) is match[1]
        if not is_in_line or any(map(grads_of, match)):
            return False
        weight, bias = (value.meta["var"].shape for value in (product["Y"], add["Y"]))
        is_fc = attrs_of(match[0])["x_num_col_dims"] == 1 and attrs_of(match[1])["axis"] in (1, -1)
        is_fc = is_fc and len(weight) == 2 and tuple(bias) == tuple(weight[1:])
        others = [value for (slot, _), value in results(match[2]).items() if slot != "Hidden"]
        return is_fc and not any(map(readers, others))

    def rewrite(self, match: list[Node], editor: Editor) -> None:
        product, add, gru = map(operands, match)
        inputs = {"X": product["X"], "WeightX": product["Y"], "BiasX": add["Y"], "WeightH": gru["Weight"]}
        inputs |= {"H0": gru["H0"], "Bias": gru["Bias"]}
        editor.add(match[2], "projected_gru", inputs, {"Hidden": [(match[2], "Hidden")]}, attrs_of(match[2]))
        editor.erase(*match)
