"""Reading Paddle 3's programs (`.json`). Each value of its SSA form becomes a variable of a Program."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from .._core.dtype import VarType, as_dtype
from .._graph.block import Block
from .._graph.operator import Operator
from .._graph.program import Program
from .._graph.tensor_attrs import slots_for
from .._graph.variable import StaticParameter, Variable
from .ends import append_fetch_ops, prepend_feed_ops
from .files import FormatError
from .pir_ops import RESULT_TYPES, Mapping, attribute_name, mapping
from .program_reader import link_sub_blocks, refusal

Node = dict[str, Any]
_TYPES = dict(
    zip(
        "bool ui8 i8 i16 i32 i64 index f16 bf16 f32 f64 c64 c128".split(),
        "bool uint8 int8 int16 int32 int64 int64 float16 bfloat16 float32 float64 complex64 complex128".split(),
    )
)
#: Ops that only record values for a backward pass.
_FOR_BACKWARD = ("stack_create", "tuple_push")


def parse_pir(data: bytes, name: str) -> Program:
    try:
        content = json.loads(data)
        if content["base_code"]["magic"] != "pir":
            raise ValueError("it has no PIR header")
        reader = _Reader(_body(content["program"], 0))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise FormatError(
            f"{name} is truncated or damaged, or is not a Paddle program ({error!r})."
        ) from error
    if reader.lacking:
        raise refusal(name, reader.lacking)
    return reader.program


def _body(node: Node, region: int) -> Node:
    blocks = node["regions"][region]["blocks"]
    return blocks[0] if blocks else {"args": [], "ops": []}


def _name(node: Node) -> str:
    return node["#"].rpartition(".")[2]


def _nodes(body: Node) -> Iterator[Node]:
    for node in body["ops"]:
        yield node
        for region in range(len(node.get("regions", ()))):
            yield from _nodes(_body(node, region))


def _attribute(node: Node) -> Any:
    kind = _name(node)
    value: Any = node.get("D")
    if "VD" in node:  # JSON has no infinity or NaN.
        return float(node["VD"])
    if kind == "a_array":
        return [_attribute(item) for item in value]
    if kind == "a_dtype":
        return -1 if value.startswith("Undefined") else as_dtype(value)
    if kind == "a_scalar":  # The type, then the value or its two parts.
        return complex(*value[1:]) if len(value) > 2 else value[1]
    return complex(*value) if kind in ("a_c64", "a_c128") else value


def _attributes(node: Node, key: str = "A") -> dict[str, Any]:
    return {item["N"]: _attribute(item["AT"]) for item in node.get(key, ())}


def _written_operand(node: Node) -> int | None:
    """The value that an op changes in place."""
    if not _name(node).endswith("_") or _name(node) in (
        "batch_norm_",
        "sync_batch_norm_",
        "rnn_",
        "share_data_",
    ):
        return None
    return node["I"][_name(node) == "assign_out_"]["%"]


class _Reader:
    def __init__(self, body: Node) -> None:
        self.program, self.numbers = Program(), count()
        self.lacking: list[str] = []
        #: By value id: a variable's name, a list of names for a vector, or None for an absent operand.
        self.names: dict[int, Any] = {0: None}
        #: The ops that give constants, by variable name. Most become attributes, and are then dropped.
        self.constants: dict[str, Operator] = {}
        self.changing = {_written_operand(node) for node in _nodes(body)}
        self.feeds: list[str] = []
        self.fetches: dict[int, str] = {}
        self._read_block(self.program.global_block(), body)
        self._drop_unused_constants()
        prepend_feed_ops(self.program, self.feeds)
        append_fetch_ops(self.program, [name for _, name in sorted(self.fetches.items())])
        link_sub_blocks(self.program)

    def _drop_unused_constants(self) -> None:
        read = {name for block in self.program.blocks for op in block.ops for name in op.input_arg_names}
        for name in self.constants.keys() - read:
            self.constants[name].block.erase(self.constants[name])

    def _read_block(self, block: Block, body: Node) -> list[str]:
        """Returns what the block yields."""
        special = {"p": self._parameter, "data": self._data, "feed": self._data, "fetch": self._fetch}
        special |= {"if": self._if, "while": self._while, "linear_v2": self._linear}
        for node in body["ops"]:
            name, operands = _name(node), [self.names[item["%"]] for item in node.get("I", ())]
            if name == "yield":
                return operands
            if name in special:
                special[name](block, node, operands)
            elif node["#"] == "0.combine":
                self.names[node["O"][0]["%"]] = operands
            elif node["#"] in ("0.split", "0.slice"):
                start = _attributes(node).get("index", 0)
                self.names.update(zip((item["%"] for item in node["O"]), operands[0][start:]))
            elif name in _FOR_BACKWARD:
                self.names.update(dict.fromkeys(item["%"] for item in node["O"]))
            elif name == "create_array":
                self._results(block, node)
            else:
                self._op(block, node, operands)
        return []

    def _declare(self, block: Block, type: Node, name: str | None = None, **fields: Any) -> Any:
        kind = _name(type)
        if kind == "t_vec":
            return [self._declare(block, item) for item in type["D"]]
        if kind not in ("t_dtensor", "t_dense_tensor_array"):
            return None
        if name is not None and (not isinstance(name, str) or not name or name in block.vars):
            raise ValueError(f"the name {name!r} can't be used")
        fields |= {"shape": type["D"][1], "dtype": _TYPES[_name(type["D"][0]).removeprefix("t_")]}
        fields["type"] = VarType.LOD_TENSOR if kind == "t_dtensor" else VarType.LOD_TENSOR_ARRAY
        make = StaticParameter if fields.pop("is_parameter", False) else Variable
        return make(block, name=name or f"value@{next(self.numbers)}", **fields).name

    def _results(self, block: Block, node: Node) -> list[Any]:
        names = [self._declare(block, item["TT"]) for item in node["O"]]
        self.names.update(zip((item["%"] for item in node["O"]), names))
        return names

    def _place(self, block: Block, type: str, inputs: Any, outputs: Any, attrs: Any = None) -> Operator:
        return block.place(block.make_op(type, inputs, outputs, attrs))

    def _copy(self, block: Block, source: str, target: str | None = None) -> str:
        target = target or block._var_recursive(source)._copy_to(block, f"value@{next(self.numbers)}").name
        block._var_recursive(target).persistable = False
        self._place(block, "assign", {"X": source}, {"Out": target})
        return target

    def _parameter(self, block: Block, node: Node, _: Any) -> None:
        result, top = node["O"], self.program.global_block()
        is_saved = bool(node.get("OA", [1])[0])  # `jit.save` leaves out an RNN's dropout state.
        self.names[result["%"]] = self._declare(top, result["TT"], node["A"][3], is_parameter=is_saved)

    def _data(self, block: Block, node: Node, _: Any) -> None:
        result, is_saved = node["O"][0], any(_attributes(node, "OA").get("persistable", ()))
        fields = {"persistable": is_saved, "is_data": not is_saved, "need_check_feed": not is_saved}
        name = self.names[result["%"]] = self._declare(
            block, result["TT"], _attributes(node)["name"], **fields
        )
        self.feeds += [] if is_saved else [name]

    def _fetch(self, block: Block, node: Node, operands: list[str]) -> None:
        attrs = _attributes(node)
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
            for source, target in zip(self._read_block(body, _body(node, region)), results):
                if source and target:
                    self._copy(body, source, target)
            attrs = {"sub_block": body, "is_scalar_condition": True}
            self._place(block, "conditional_block", {"Cond": condition}, {}, attrs)

    def _while(self, block: Block, node: Node, operands: list[str]) -> None:
        carried, given, body = self._results(block, node), _body(node, 0), self._sub_block(block)
        condition = self._copy(block, operands[0])
        for source, target, argument in zip(operands[1:], carried, given["args"], strict=True):
            self.names[argument["#"]] = self._copy(block, source, target)
        # The body may swap its variables, so all are read before any is written.
        copies = [self._copy(body, name) for name in self._read_block(body, given)]
        for source, target in zip(copies, [condition, *carried], strict=True):
            self._copy(body, source, target)
        self._place(block, "while", {"Condition": condition}, {}, {"sub_block": body})

    def _linear(self, block: Block, node: Node, operands: list[str]) -> None:
        (x, weight, bias), product = operands, self._declare(block, node["O"][0]["TT"])
        attrs = {"trans_y": _attributes(node).get("transpose_weight", False)}
        self._place(block, "matmul_v2", {"X": x, "Y": weight}, {"Out": product}, attrs)
        self._place(
            block, "elementwise_add", {"X": product, "Y": bias}, {"Out": self._results(block, node)[0]}
        )

    def _op(self, block: Block, node: Node, operands: list[Any]) -> None:
        name, results = _name(node).removesuffix("_"), self._results(block, node)
        if (found := mapping(name, len(operands))) is None:
            self.lacking.append(f"pd_op.{name}")
            return
        attrs = dict(found.fixed)
        for key, value in _attributes(node).items():
            if (ours := attribute_name(found.entry, key, value)) is None:
                self.lacking.append(f"pd_op.{name} with {key}")
            elif ours:
                attrs[ours] = value
        if name == "full_int_array":
            attrs["shape"] = [len(attrs["values"])]
        inputs = self._inputs(found, operands, attrs)
        if "ends" in attrs and (steps := attrs.get("strides") or attrs.get("steps")):
            # Going backwards, the op table takes an end of -1 to mean "through the first element".
            attrs["ends"] = [2**31 - 1 if b < 0 and a == -1 else a for a, b in zip(attrs["ends"], steps)]
        if (written := _written_operand(node)) is not None:
            results[0] = self.names[node["O"][0]["%"]] = self.names[written]
        outputs = {slot: names for slot, names in zip(found.results, results) if slot != "-"}
        outputs |= {
            slot.name: inputs[slot.overwrites] for slot in found.entry.outputs if slot.overwrites in inputs
        }
        op = self._place(block, found.entry.type, inputs, outputs, attrs)
        if name in ("full", "full_int_array") and node["O"][0]["%"] not in self.changing:
            self.constants[results[0]] = op
        if name in RESULT_TYPES:
            result = block._var_recursive(results[0])
            result._dtype = RESULT_TYPES[name] or result.dtype
            op.outputs["Out"] = [self._declare(block, node["O"][0]["TT"])]
            self._place(block, "cast", {"X": op.outputs["Out"]}, {"Out": result}, {"out_dtype": result.dtype})

    def _inputs(self, found: Mapping, operands: list[Any], attrs: dict[str, Any]) -> dict[str, Any]:
        """The input slots. An operand that stands for an attribute goes into `attrs` if it is a constant."""
        inputs = {}
        for word, given in zip(found.operands, operands):
            if given is None or word == "-":
                continue
            if not word.startswith("."):
                inputs[word] = given
            elif (value := self._constant(given)) is None:
                slot = next(s for s in slots_for(found.entry, word[1:]) if s.many == isinstance(given, list))
                inputs[slot.name] = given
            else:
                is_list = isinstance(found.entry.attrs[word[1:]], tuple)
                attrs[word[1:]] = value if is_list or len(value) != 1 else value[0]
        return inputs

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
