"""Reading a `.json` program. Each of its values becomes a variable of a Program."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

import torch

from ..._core import unique_name
from ..._core.dtype import VarType
from ..._core.level import LEVELS
from ..._core.op_table import IGNORED_ATTRS
from ..._core.signatures import Argument, Kernel, kernels_near
from ..._core.state import state
from ..._graph.binding import Binding, bind, default_of, own_kernel
from ..._graph.block import Block
from ..._graph.composed_kernels import COMPOSED
from ..._graph.operator import Operator, as_list
from ..._graph.program import Program, block_guard, labelled
from ..._graph.tensor_attrs import move_tensor_attrs_to_slots
from ..._graph.variable import StaticParameter, Variable
from ..._ops import load_all
from ..ends import append_fetch_ops, prepend_feed_ops
from ..files import FormatError
from ..program_reader import link_sub_blocks, refusal
from .gradients import append_gradient
from .nodes import ELEMENTS, HOLDERS, RELEASES, Node, all_ops, attributes_of, body_of, layers_of, name_of

#: Ops that the reader turns into variables, ends or blocks, each with its method.
STRUCTURE = {"p": "_parameter", "data": "_data", "feed": "_data", "fetch": "_fetch", "create_array": "_array"}
STRUCTURE |= {"if": "_if", "while": "_while", "pylayer": "_pylayer"}
#: Ops that only record values for a backward pass, or name one for an executor.
_SKIPPED = ("stack_create", "tuple_push", "shadow_output")
#: Attributes that Paddle adds to any op.
_LABELS = IGNORED_ATTRS | {
    *"struct_name place stop_gradient persistable trainable chunk_id origin_id is_inplace".split()
}
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError)


def parse_pir(data: bytes, name: str) -> Program:
    try:
        content = json.loads(data)
        if content["base_code"]["magic"] != "pir":
            raise ValueError("it has no PIR header")
        release = RELEASES[min(max(content["base_code"].get("version", 0), 0), len(RELEASES) - 1)]
        with (
            state.changed(static=True, level=LEVELS["3.3"], cast_inputs=None, convert=None, tracing=False),
            unique_name.guard("value@"),
            torch.enable_grad(),
        ):
            reader = _Reader(body_of(content["program"], 0), release)
    except _DAMAGE as error:
        raise FormatError(
            f"{name} is truncated or damaged, or is not a Paddle program ({error!r})."
        ) from error
    if reader.lacking:
        raise refusal(name, reader.lacking)
    return reader.program


def _kernel(name: str, operands: int, release: str) -> tuple[Kernel, Binding | None] | None:
    """The kernel of an op, if we serve it. A few have had other operands, even within one version of the format."""
    known = kernels_near(name.removeprefix("1."), "pir", release) if name.startswith("1.") else []
    if not known and (entry := load_all().get(name.rpartition(".")[2])):
        known = [own_kernel(entry)]
    for kernel in (kernel for kernel in known if len(kernel.arguments) == operands):
        if (binding := bind(kernel)) or kernel.name.removesuffix("_") in COMPOSED:
            return binding.kernel if binding else kernel, binding
    return None


class _Reader:
    def __init__(self, body: Node, release: str) -> None:
        self.program, self.numbers, self.release = Program(), count(), release
        self.kernel = cache(lambda name, operands: _kernel(name, operands, release))
        self.lacking: list[str] = []
        #: By value id: a variable's name, a list of names for a vector, or None for an absent operand.
        self.names: dict[int, Any] = {0: None}
        #: The ops that give constants, by variable name. Most become attributes, and are then dropped.
        self.constants: dict[str, Operator] = {}
        self.changing = {id for node in all_ops(body) for id in self._written(node).values()}
        #: By variable name, the results that Paddle's kernels give and our entries don't.
        self.absent: dict[str, str] = {}
        self.feeds: list[str] = []
        self.fetches: dict[int, str] = {}
        self._read_block(self.program.global_block(), body)
        read = {name for op in self.program._all_ops() for name in op.input_arg_names}
        self.lacking += [what for name, what in self.absent.items() if name in read]
        for name in self.constants.keys() - read:
            self.constants[name].block.erase(self.constants[name])
        prepend_feed_ops(self.program, self.feeds)
        append_fetch_ops(self.program, [name for _, name in sorted(self.fetches.items())])
        link_sub_blocks(self.program)

    def _written(self, node: Node) -> dict[str, int]:
        """By result, the value that an op changes in place to hold it."""
        if (found := self.kernel(node["#"], len(node.get("I", ())))) is None:
            return {}
        ids = {argument.name: item["%"] for argument, item in zip(found[0].arguments, node.get("I", ()))}
        return {result: ids[operand] for result, operand in found[0].in_place.items() if ids.get(operand)}

    def _read_block(self, block: Block, body: Node) -> list[str]:
        """Returns what the block yields."""
        for node in body["ops"]:
            name, operands = name_of(node), [self.names[item["%"]] for item in node.get("I", ())]
            if name == "yield":
                return operands
            if name in STRUCTURE:
                with labelled(layers_of(node)):
                    getattr(self, STRUCTURE[name])(block, node, operands)
            elif node["#"] == "0.combine":
                self.names[node["O"][0]["%"]] = operands
            elif node["#"] in ("0.split", "0.slice"):
                start = attributes_of(node).get("index", 0)
                self.names.update(zip((item["%"] for item in node["O"]), operands[0][start:]))
            elif name in _SKIPPED:
                self.names.update(dict.fromkeys(item["%"] for item in node["O"]))
            else:
                with labelled(layers_of(node)):
                    self._op(block, node, operands)
        return []

    def _declare(self, block: Block, type: Node, name: str | None = None, **fields: Any) -> Any:
        kind = name_of(type)
        if kind == "t_vec":
            return [self._declare(block, item) for item in type["D"]]
        if kind not in HOLDERS:
            return None
        if (element := name_of(type["D"][0])) not in ELEMENTS:
            self.lacking.append(f"tensors of the type {element.removeprefix('t_')}")
        if name is not None and (not isinstance(name, str) or not name or name in block.vars):
            raise ValueError(f"the name {name!r} can't be used")
        fields |= {"shape": type["D"][1], "dtype": ELEMENTS.get(element, VarType.FP32), "type": HOLDERS[kind]}
        make = StaticParameter if fields.pop("is_parameter", False) else Variable
        return make(block, name=name or f"value@{next(self.numbers)}", **fields).name

    def _results(self, block: Block, node: Node) -> list[Any]:
        names = [self._declare(block, item["TT"]) for item in node["O"]]
        self.names.update(zip((item["%"] for item in node["O"]), names))
        return names

    def _place(self, block: Block, type: str, inputs: Any, outputs: Any, attrs: Any = None) -> Operator:
        return block.place(block.make_op(type, inputs, outputs, attrs))

    def _copy(self, block: Block, source: str, target: str | None = None) -> str:
        if target is None:
            copy = block._var_recursive(source)._copy_to(block, f"value@{next(self.numbers)}")
            copy.persistable, target = False, copy.name
        self._place(block, "assign", {"X": source}, {"Out": target})
        return target

    def _parameter(self, block: Block, node: Node, _: Any) -> None:
        result, top = node["O"], self.program.global_block()
        flags = node.get("OA", [1])
        is_saved = bool(flags[0])  # `jit.save` leaves out an RNN's dropout state.
        name = self.names[result["%"]] = self._declare(top, result["TT"], node["A"][3], is_parameter=is_saved)
        if is_saved and name in top.vars:
            top.vars[name].stop_gradient = any(flags[1:2])

    def _data(self, block: Block, node: Node, _: Any) -> None:
        result, is_saved = node["O"][0], any(attributes_of(node, "OA").get("persistable", ()))
        fields = {"persistable": is_saved, "is_data": not is_saved, "need_check_feed": not is_saved}
        name = self.names[result["%"]] = self._declare(
            block, result["TT"], attributes_of(node)["name"], **fields
        )
        self.feeds += [] if is_saved else [name]

    def _array(self, block: Block, node: Node, _: Any) -> None:
        """An array that has no value is empty."""
        self._results(block, node)

    def _fetch(self, block: Block, node: Node, operands: list[str]) -> None:
        attrs = attributes_of(node)
        name = attrs["name"] + "_fetched" * (attrs["name"] in block.vars)
        self.fetches[attrs["col"]] = self._copy(
            block, operands[0], self._declare(block, node["O"][0]["TT"], name)
        )

    def _sub_block(self, parent: Block) -> Block:
        self.program.blocks.append(Block(self.program, len(self.program.blocks), parent.idx))
        return self.program.blocks[-1]

    def _if(self, block: Block, node: Node, operands: list[str]) -> None:
        results, otherwise = self._results(block, node), self._copy(block, operands[0])
        self._place(block, "logical_not", {"X": otherwise}, {"Out": otherwise})
        for region, condition in enumerate((operands[0], otherwise)):
            body = self._sub_block(block)
            for source, target in zip(self._read_block(body, body_of(node, region)), results):
                if source and target:
                    self._copy(body, source, target)
            attrs = {"sub_block": body, "is_scalar_condition": True}
            self._place(block, "conditional_block", {"Cond": condition}, {}, attrs)

    def _while(self, block: Block, node: Node, operands: list[str]) -> None:
        carried, given, body = self._results(block, node), body_of(node, 0), self._sub_block(block)
        condition = self._copy(block, operands[0])
        for source, target, argument in zip(operands[1:], carried, given["args"], strict=True):
            self.names[argument["#"]] = self._copy(block, source, target)
        # The body may swap its variables, so all are read before any is written.
        copies = [self._copy(body, name) for name in self._read_block(body, given)]
        for source, target in zip(copies, [condition, *carried], strict=True):
            self._copy(body, source, target)
        self._place(block, "while", {"Condition": condition}, {}, {"sub_block": body})

    def _pylayer(self, block: Block, node: Node, _: Any) -> None:
        """A file holds only the forward block."""
        self.names.update(zip((item["%"] for item in node["O"]), self._read_block(block, body_of(node, 0))))

    def _op(self, block: Block, node: Node, operands: list[Any]) -> None:
        name, found = f"pd_op.{name_of(node).removesuffix('_')}", self.kernel(node["#"], len(operands))
        if found is None:
            results = self._results(block, node)
            if not (name.endswith("_grad") and self._gradient(block, node, operands, results)):
                self.lacking.append(name)
            return
        kernel, binding = found
        stated = attributes_of(node)
        given = {
            x.name: stated.pop(x.name) if x.name in stated else default_of(kernel, x) for x in kernel.attrs
        }
        for argument, names in zip(kernel.arguments, operands):
            given[argument.name] = self._operand(block, argument, names, binding)
        compose = COMPOSED.get(kernel.name.removesuffix("_"))
        unknown = [
            key for key in stated if key not in _LABELS and not (binding and key in binding.entry.ignores)
        ]
        unknown += binding.unsupported(given) if binding and not compose else []
        self.lacking += [f"{name} with {key}" for key in unknown]
        if self.lacking:  # The values may be unsound by now, and only the list is wanted.
            self._results(block, node)
            return
        written = {result: self.names[id] for result, id in self._written(node).items()}
        with block_guard(block):
            composed = compose(given) if compose else None
        if composed is None and binding:
            self._entry(block, node, binding, given, written)
        else:
            self._adopt(block, node, kernel, composed if isinstance(composed, tuple) else [composed], written)
        if kernel.name in ("full", "full_int_array") and node["O"][0]["%"] not in self.changing:
            self.constants[self.names[node["O"][0]["%"]]] = block.ops[-1]

    def _gradient(self, block: Block, node: Node, operands: list[Any], results: list[Any]) -> bool:
        backward = next(iter(kernels_near(name_of(node), "pir", self.release)), None)
        forward = next(
            map(bind, kernels_near(name_of(node).removesuffix("_grad"), "pir", self.release)), None
        )
        if backward is None or forward is None or len(backward.arguments) != len(operands):
            return False
        if self.lacking:
            return True
        given = attributes_of(node)
        given |= {
            x.name: self._operand(block, x, names, forward) for x, names in zip(backward.arguments, operands)
        }
        with block_guard(block):
            named = {x.name: names for x, names in zip(backward.results, results)}
            return append_gradient(block, backward, forward, given, named)

    def _operand(self, block: Block, argument: Argument, names: Any, binding: Binding | None) -> Any:
        """Variables, or the numbers of a constant that stands for an attribute."""
        if names is None:
            return None
        attr = binding.attrs.get(argument.name) if binding else None
        if attr and (values := self._constant(names)) is not None:
            is_list = argument.kind == "IntArray" or (
                binding and isinstance(binding.entry.attrs[attr], tuple)
            )
            return values if is_list or len(values) != 1 else values[0]
        return (
            list(map(block._var_recursive, names)) if isinstance(names, list) else block._var_recursive(names)
        )

    def _entry(
        self, block: Block, node: Node, binding: Binding, given: dict[str, Any], written: dict[str, Any]
    ) -> None:
        inputs, attrs = binding.arguments(given, state.level)
        for slot, value in inputs.items():
            if isinstance(value, int):  # A position in an array.
                inputs[slot] = Variable(block, shape=[1], dtype=VarType.INT64)
                position = {"shape": [1], "value": value, "dtype": VarType.INT64}
                self._place(block, "fill_constant", {}, {"Out": inputs[slot]}, position)
        op = block.make_op(binding.entry.type, inputs, {}, attrs)
        updated = {slot.name: slot.overwrites for slot in binding.entry.outputs if slot.overwrites in inputs}
        op.outputs = {slot: list(op.inputs[source]) for slot, source in updated.items()}
        for result, item, names in zip(binding.kernel.results, node["O"], self._results(block, node)):
            slot = binding.outputs.get(result.name, "")
            if slot in updated:
                names = op.outputs[slot] if isinstance(names, list) else op.outputs[slot][0]
            names = self.names[item["%"]] = written.get(result.name, names)
            if slot and names:
                op.outputs[slot] = as_list(names)
            elif result.name not in written:
                self.absent |= dict.fromkeys(
                    as_list(names), f"pd_op.{binding.kernel.name}'s result {result.name}"
                )
        move_tensor_attrs_to_slots(op)
        block.place(op)

    def _adopt(
        self,
        block: Block,
        node: Node,
        kernel: Kernel,
        made: Sequence[Variable | None],
        written: dict[str, Any],
    ) -> None:
        """Take the results of a composed kernel. The file knows their shapes best."""
        for result, item, var in zip(kernel.results, node["O"], made):
            if var is None:
                continue
            var._shape = tuple(map(int, item["TT"]["D"][1]))
            target = written.get(result.name)
            self.names[item["%"]] = self._copy(block, var.name, target) if target else var.name

    def _constant(self, given: str | list[str]) -> list[Any] | None:
        values: list[Any] = []
        for name in given if isinstance(given, list) else [given]:
            op = self.constants.get(name)
            if op is None or (op.type == "fill_constant" and op.attrs["shape"] not in ([], [1])):
                return None
            is_whole = op.attrs["dtype"] in (VarType.INT32, VarType.INT64)
            items = op.attrs["values"] if op.type == "assign_value" else [op.attrs["value"]]
            values += map(int, items) if is_whole else items
        return values
