"""Making the ops and blocks of a `.json` program, in order."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from ..._core.dtype import VarType
from .nodes import ON_CPU, Node, attribute_node, name_of, type_node


class Value(NamedTuple):
    id: int
    type: Node
    #: The number of the block that makes it.
    block: int = -1
    stop_gradient: bool = True

    @property
    def is_array(self) -> bool:
        return name_of(self.type) == "t_dense_tensor_array"


NULL: Node = {"#": "NULL"}
ABSENT = Value(0, NULL)


class Builder:
    def __init__(self) -> None:
        self._results, self._arguments, self._blocks = count(1), count(-1, -1), count()
        self.ops: list[Node] = []
        self.block = -1

    @contextmanager
    def region(self, argument_types: Sequence[Node] = ()) -> Iterator[tuple[Node, list[Value]]]:
        """The ops that are added inside go to a new region. It gives that, and its block's arguments."""
        outer = self.ops, self.block
        self.ops, self.block = [], next(self._blocks)
        arguments = [Value(next(self._arguments), type, stop_gradient=False) for type in argument_types]
        block = {
            "#": f"block_{self.block}",
            "args": [{"#": x.id, "TT": x.type} for x in arguments],
            "ops": self.ops,
        }
        yield {"#": f"region_{self.block}", "blocks": [block]}, arguments
        self.ops, self.block = outer

    def add(
        self,
        name: str,
        operands: Sequence[Value],
        types: Sequence[Node],
        attrs: Mapping[str, tuple[str, Any]] | None = None,
        regions: Sequence[Node] = (),
        stop_gradient: bool = False,
    ) -> list[Value]:
        """Append an op, and give its results. Each attribute is a type and a value."""
        results = [Value(next(self._results), type, self.block, stop_gradient) for type in types]
        flags = {"stop_gradient": ("[Bool]", [stop_gradient] * len(results))} if results else {}
        flags |= {"persistable": ("[Bool]", [True])} if name == "1.fetch" else {}
        node = {
            "#": name,
            "A": _attributes(attrs or {}),
            "I": [{"%": x.id} for x in operands],
            "O": [{"%": x.id, "TT": x.type} for x in results],
            "OA": _attributes(flags),
        }
        self.ops.append(node | ({"regions": list(regions)} if regions else {}))
        return results

    def parameter(self, name: str, type: Node, is_trainable: bool) -> Value:
        value = Value(next(self._results), type, stop_gradient=not is_trainable)
        flags = [1, int(not is_trainable), int(is_trainable)]  # Persistable, stops gradients, trainable.
        about = [0, 1, 1, name]  # Distributed, a parameter, clipped.
        self.ops.append(
            {"#": "p", "A": about, "DA": [], "O": {"%": value.id, "TT": type}, "OA": flags, "QA": []}
        )
        return value

    def full(self, shape: Sequence[int], value: Any, dtype: VarType, place: Any = ON_CPU) -> Value:
        if (
            isinstance(value, int) and abs(value) <= 2**53
        ):  # Paddle writes a double, and its passes expect one.
            value = float(value)
        attrs = {"shape": ("IntArray", shape), "value": ("Scalar", value), "dtype": ("DataType", dtype)}
        return self.add(
            "1.full", [], [type_node(dtype, shape)], attrs | {"place": ("Place", place)}, (), True
        )[0]

    def whole_numbers(self, values: Sequence[int], dtype: VarType = VarType.INT64) -> Value:
        attrs = {"value": ("[Int64]", values), "dtype": ("DataType", dtype), "place": ("Place", ON_CPU)}
        return self.add("1.full_int_array", [], [type_node(dtype, [len(values)])], attrs, (), True)[0]

    def copy(self, value: Value) -> Value:
        name = "1.assign_array" if value.is_array else "1.assign"
        return self.add(name, [value], [value.type], stop_gradient=value.stop_gradient)[0]

    def cast(self, value: Value, dtype: VarType) -> Value:
        type = type_node(dtype, value.type["D"][1])
        return self.add("1.cast", [value], [type], {"dtype": ("DataType", dtype)}, (), value.stop_gradient)[0]

    def combine(self, values: Sequence[Value]) -> Value:
        stop_gradient = all(x.stop_gradient for x in values)
        return self.add("0.combine", values, [vector_of([x.type for x in values])], None, (), stop_gradient)[
            0
        ]

    def split(self, vector: Value) -> list[Value]:
        return self.add("0.split", [vector], vector.type["D"], stop_gradient=vector.stop_gradient)

    def finish(self, values: Sequence[Value]) -> None:
        """End a block. Paddle hands on the memory of what it yields, so each must be the block's own."""
        own: list[Value] = []
        for value in values:
            own.append(value if value.block == self.block and value not in own else self.copy(value))
        self.add("2.yield", own, [])


def vector_of(types: Sequence[Node]) -> Node:
    return {"#": "0.t_vec", "D": list(types)}


def _attributes(attrs: Mapping[str, tuple[str, Any]]) -> list[Node]:
    return [{"AT": attribute_node(kind, value), "N": name} for name, (kind, value) in attrs.items()]
