"""From a lowered graph to statements, one step at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..._core.dtype import TO_TORCH, VarType
from ..._core.lod import flattened
from ..._core.op_table import Op
from ..._fx.nodes import call_at, op_at, producer
from ..._graph.operator import Operator
from ..._graph.variable import Variable
from . import stand_ins
from .copying import lod_use
from .entry_calls import entry_call, refusal
from .expressions import DEVICE, Code, Expr, Value, as_code, call, code, short_float
from .numbers import computed
from .sites import Copied, Input, Numbers, Result, Site, Spelled, Unpacked, is_float
from .spellings import SPELLINGS
from .statements import Assign, Pattern, Scope
from .steps import Step, steps_of
from .weights import Weight, construction

#: What a layer that gave back its input records, so that it is still seen to be called.
PASSED_THROUGH = "passed_through"
#: These give no 0-D result unless they are given one.
_KEEP_RANK = (
    "elementwise_",
    "logical_",
    "bitwise_",
    "less_",
    "greater_",
    "equal",
    "not_equal",
    "scale",
    "cast",
    "assign",
)


def declared(var: Variable | None) -> Value:
    """A new local for a variable of the program."""
    if var is None or var.type not in (VarType.LOD_TENSOR, VarType.SELECTED_ROWS):
        return Value("items", is_list=True)
    dtype = TO_TORCH[var.dtype]
    hint = (
        "mask" if dtype is torch.bool else "out" if dtype.is_floating_point or dtype.is_complex else "index"
    )
    return Value(hint, tuple(var.shape), dtype)


class Translator:
    def __init__(
        self,
        site: Site,
        weights: Mapping[str, Weight],
        scope_of: Callable[[Operator], Scope],
        control: Mapping[str, Callable[["Translator", Step], bool]],
        has_lod: bool,
    ) -> None:
        self.site, self.weights, self.scope_of, self.control, self.has_lod = (
            site,
            weights,
            scope_of,
            control,
            has_lod,
        )
        self.values: dict[Node, Input | None] = {}
        #: For each tensor that may be divided into sequences, the tensors that hold the offsets.
        self.sources: dict[Value, tuple[Value, ...]] = {}

    def run(self, module: GraphModule, inputs: Sequence[Input | None]) -> list[Input | None]:
        """Add the graph's statements at the site, and give its results."""
        nodes = list(module.graph.nodes)
        self.values.update(zip((node for node in nodes if node.op == "placeholder"), inputs))
        for step in steps_of(module.graph, self.weights):
            self.site.scope = self.scope_of(op_at(step.node))
            if not (step.type in self.control and self.control[step.type](self, step)):
                self._step(step)
        return [self.read(node) for node in nodes[-1].args[0]]

    def read(self, given: Any) -> Any:
        """What stands for a node, or for each of a list of them."""
        if isinstance(given, list | tuple):
            return [self.read(node) for node in given]
        if given is not None and given not in self.values:
            self.values[given] = self.weights.get(given.meta["name"])
            if self.values[given] is None and given.meta.get("unset") is list:
                self.values[given] = self.site.bind(Expr("[]"), declared(given.meta["var"]))
        return self.values.get(given)

    def with_offsets(self, x: Any) -> Any:
        """The tensor with its LoD on it. Until an op needs that, plain torch calls don't pass it along."""
        if isinstance(x, list):
            return [self.with_offsets(item) for item in x]
        if not isinstance(x, Value) or self.sources.get(x, (x,)) == (x,):
            return x
        given = [x, *self.sources[x]]
        marked = self.site.tensor(
            code(f"{{}}({', '.join(['{}'] * len(given))})", Copied(stand_ins.sequences_like), *given), x
        )
        return self.holding_offsets(marked)

    def holding_offsets(self, x: Value) -> Value:
        if self.has_lod and x.dtype is not None:
            self.sources[x] = (x,)
        return x

    def _supplied(self, node: Node) -> object:
        """An attribute that tensors supply, as Python numbers."""
        given, like = self.read(node.args[0]), node.args[1]
        items: list[object] = []
        for x in given if isinstance(given, list) else [given]:
            kind, count = float if is_float(x) else int, torch.Size(x.shape).numel()
            if isinstance(x, Numbers):
                items += x.items
            elif isinstance(given, list) or count == 1 and -1 not in x.shape:
                items.append(self.site.number(code(f"{kind.__name__}({{}})", x), "n", kind))
            elif -1 in x.shape or count > 16:
                return code("{}.flatten().tolist()" if like is not None else "{}.squeeze().tolist()", x)
            else:
                items += (parts := [Value("n", number=kind) for _ in range(count)])
                self.site.add(
                    Assign([*parts], code("{}.tolist()" if x.ndim == 1 else "{}.flatten().tolist()", x))
                )
        return items[0] if len(items) == 1 and like is None and not isinstance(given, list) else items

    def _step(self, step: Step) -> None:
        site, inputs = self.site, self.read(step.inputs)
        tensors: list[Input] = flattened(inputs)
        site.result = (
            declared(step.outputs[0][0].meta["var"])
            if step.outputs and 0 in step.outputs[0]
            else Value("out")
        )
        attrs = {key: self._supplied(x) if isinstance(x, Node) else x for key, x in step.attrs.items()}
        result: Result = computed(site, step.entry, inputs, attrs) if step.entry else None
        if not any(x.dtype in (torch.float64, torch.complex128) for x in (*tensors, site.result)):
            attrs = {key: _shortened(value) for key, value in attrs.items()}
        offsets = tuple(
            dict.fromkeys(y for x in tensors if isinstance(x, Value) for y in self.sources.get(x, ()))
        )
        if step.type == "write_to_array":
            inputs = self.with_offsets(inputs)
        if result is None and not (
            offsets and step.type == "concat" and attrs["axis"] in (0, -tensors[0].ndim)
        ):
            result = self._spelled(step, inputs, attrs)
        is_copied = result is None
        if step.entry is None and is_copied:
            raise refusal(step.type, "it is part of a backward pass, which torch's autograd would do")
        made = (
            self._copied(step, step.entry, inputs, attrs)
            if step.entry and is_copied
            else self._bound(step, result)
        )
        for node, value in made.items():
            self.values[node] = value = self._finished(step, node, value)
            if (
                self.has_lod
                and isinstance(value, Value)
                and value not in self.sources
                and not isinstance(value, Weight)
            ):
                is_own = (
                    is_copied
                    and step.entry
                    and lod_use(step.entry) == "writes"
                    or step.type == "read_from_array"
                )
                is_shared = step.type == "concat" or not (step.entry and step.entry.own_lod)
                if found := (value,) * bool(is_own) + offsets * (is_shared and value.dtype is not None):
                    self.sources[value] = found

    def _spelled(self, step: Step, inputs: list[Any], attrs: dict[str, Any]) -> Result:
        spelling = SPELLINGS.get(step.type)
        if spelling is None or spelling.is_loose and self.site.is_strict:
            return None
        if step.type == "assign" and op_at(step.node).attrs.get(PASSED_THROUGH):
            return Spelled(as_code(inputs[0]), construction("nn.Identity"))
        slots = step.entry.inputs if step.entry else ()
        lacks_input = any(x is None and not slot.optional for slot, x in zip(slots, inputs))
        if lacks_input or not spelling.fits(attrs, step.entry.attrs if step.entry else {}):
            return None
        # A spelling gives an op's first result, unless it says otherwise.
        if any(step.outputs[1:]) and not spelling.gives_all:
            return None
        return spelling.function(
            self.site, *inputs, **{key: attrs[key] for key in spelling.takes & attrs.keys()}
        )

    def _unpacked(self, step: Step, value: Code, is_impure: bool = False) -> dict[Node, Input]:
        assert step.entry is not None
        made = {node: declared(node.meta["var"]) for slot in step.outputs for node in slot.values()}
        parts: list[Pattern] = []
        for slot, nodes in zip(step.entry.outputs, step.outputs):
            count = len(op_at(step.node).output(slot.name)) if slot.many else 1
            items: list[Pattern] = [made[nodes[i]] if i in nodes else None for i in range(count)]
            parts.append(items if slot.many else items[0])
        self.site.add(Assign(parts[0] if len(parts) == 1 else parts, value, is_impure=is_impure))
        return dict(made)

    def _bound(self, step: Step, result: Result) -> dict[Node, Input]:
        if isinstance(result, Unpacked):
            return self._unpacked(step, result.value)
        made: dict[Node, Input] = {}
        for nodes, slot in zip(step.outputs, result if isinstance(result, list) else [result]):
            for i, node in nodes.items():
                item = slot[i] if isinstance(slot, list) else slot
                if isinstance(item, Value | Numbers):
                    made[node] = item
                else:
                    value, module = item if isinstance(item, Spelled) else (as_code(item), None)
                    made[node] = self.site.bind(value, declared(node.meta["var"]), module)
        return made

    def _copied(self, step: Step, entry: Op, inputs: list[Any], attrs: dict[str, Any]) -> dict[Node, Input]:
        try:
            inputs = self.with_offsets(inputs) if self.has_lod and lod_use(entry) else list(inputs)
            if (
                "is_test" in attrs
                and self.site.follows_mode(bool(attrs["is_test"]))
                and not self._is_calibrated(entry)
            ):
                attrs = attrs | {"is_test": code("not self.training")}
            kept = {}
            for i, slot in enumerate(entry.inputs):
                if slot.name in entry.overwritten and inputs[i] is not None:
                    if isinstance(inputs[i], Weight):
                        kept[slot.name], inputs[i] = inputs[i], code("{}.data", inputs[i])
                    else:
                        inputs[i] = (
                            [call(".clone", x) for x in inputs[i]] if slot.many else call(".clone", inputs[i])
                        )
            value = entry_call(entry, inputs, attrs)
        except NotImplementedError as error:
            raise refusal(step.type, error) from None
        if not flattened(inputs) and len(entry.outputs) == 1 and not entry.outputs[0].many:
            value = call(".to", value, DEVICE)
        made = self._unpacked(step, value, entry.impure or bool(kept))
        for slot, nodes in zip(entry.outputs, step.outputs):
            made |= dict.fromkeys(nodes.values(), kept[slot.overwrites]) if slot.overwrites in kept else {}
        return made

    def _is_calibrated(self, entry: Op) -> bool:
        """An exported quantizer has lost what it needs to go on finding its scale."""
        return "quantize" in entry.type and not self.site.knows_modes

    def _finished(self, step: Step, node: Node, value: Input) -> Input:
        """With what the executor does after any op: an axis for a 0-D result in old programs, and a cut gradient."""
        if call_at(step.node).one_axis and not value.is_list:
            if isinstance(value, Numbers):
                return Numbers(value.items, 1, value.dtype)
            if value.shape in ((), (1,)) and not step.type.startswith(_KEEP_RANK):
                value = self.site.tensor(
                    call("torch.atleast_1d", value), Value(shape=(1,), dtype=value.dtype)
                )
        if isinstance(value, Value) and is_float(value) and self._is_cut(step, node):
            return self.site.tensor(call(".detach", value), value)
        return value

    def _is_cut(self, step: Step, node: Node) -> bool:
        if not _stops(node) or step.entry and not step.entry.differentiable or node.meta["var"].persistable:
            return False
        if not self.site.knows_modes:  # A file's other flags are those of the run that exported it.
            return step.type == "assign" and not _stops(step.inputs[0])
        later = [
            x for user in node.users for x in (user, *user.users) if x.op == "output" or producer(x) is user
        ]
        return any(x.op == "output" or "var" in x.meta and not _stops(x) for x in later)


def _stops(value: Node) -> bool:
    return value.meta.get("var") is not None and bool(value.meta["var"].stop_gradient)


def _shortened(value: object) -> object:
    if isinstance(value, list | tuple):
        return type(value)(map(_shortened, value))
    return short_float(value) if isinstance(value, float) else value
