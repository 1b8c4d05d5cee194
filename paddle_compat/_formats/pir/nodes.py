"""The parts of a `.json` program: ops, blocks, types and attributes. `#` names a part, after its dialect's number."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..._core.dtype import VarType, as_dtype, dtype_name

Node = dict[str, Any]
#: The release that wrote each version of the format.
RELEASES = ("3.0", "3.0", "3.1", "3.2", "3.3")
ELEMENTS = {
    f"t_{code}": as_dtype(name)
    for code, name in zip(
        "index bool ui8 i8 i16 i32 i64 f8e4m3fn f8e5m2 f16 bf16 f32 f64 c64 c128".split(),
        """int64 bool uint8 int8 int16 int32 int64 float8_e4m3fn float8_e5m2 float16 bfloat16 float32 float64
        complex64 complex128""".split(),
    )
}
HOLDERS = {"t_dtensor": VarType.LOD_TENSOR, "t_dense_tensor_array": VarType.LOD_TENSOR_ARRAY}


def name_of(node: Node) -> str:
    return node["#"].rpartition(".")[2]


def body_of(node: Node, region: int) -> Node:
    blocks = node["regions"][region]["blocks"]
    return blocks[0] if blocks else {"args": [], "ops": []}


def all_ops(body: Node) -> Iterator[Node]:
    for node in body["ops"]:
        yield node
        for region in range(len(node.get("regions", ()))):
            yield from all_ops(body_of(node, region))


def _attribute(node: Node) -> Any:
    kind = name_of(node)
    value: Any = node.get("D")
    if "VD" in node:  # JSON has no infinity or NaN.
        return float(node["VD"])
    if kind == "a_array":
        return [_attribute(item) for item in value]
    if kind == "a_dtype":
        return None if value.startswith("Undefined") else as_dtype(value)
    if kind == "a_scalar":  # The type, then the value or its two parts.
        return complex(*value[1:]) if len(value) > 2 else value[1]
    return complex(*value) if kind in ("a_c64", "a_c128") else value


def attributes_of(node: Node, key: str = "A") -> dict[str, Any]:
    return {item["N"]: _attribute(item["AT"]) for item in node.get(key, ())}


def layers_of(node: Node) -> str:
    """The classes of the layers that made an op, as `/ResNet/Sequential_1/Conv2D/`."""
    labels = (
        item["AT"]["D"] for item in node.get("A", ()) if isinstance(item, dict) and item["N"] == "struct_name"
    )
    return str(next(labels, "/"))


_CODES = {dtype: code for code, dtype in ELEMENTS.items()}
_TAGS = {
    "Bool": "a_bool",
    "Int32": "a_i32",
    "Int64": "a_i64",
    "Float": "a_f32",
    "Double": "a_f64",
    "Str": "a_str",
}
#: The place that leaves the choice to the executor, and the CPU.
ANYWHERE, ON_CPU = [0, 0, ""], [1, 0, ""]


def type_node(dtype: VarType, shape: Sequence[int], is_array: bool = False) -> Node:
    if dtype not in _CODES:
        raise ValueError(f"tensors of {dtype!r}")
    about = [{"#": f"0.{_CODES[dtype]}"}, list(shape), "NCHW"]
    return (
        {"#": "1.t_dense_tensor_array", "D": about}
        if is_array
        else {"#": "0.t_dtensor", "D": [*about, [], 0]}
    )


def kind_of(value: Any) -> str:
    """The type of attribute that holds a Python value."""
    if isinstance(value, list | tuple):
        return f"[{kind_of(value[0]) if value else 'Int64'}]"
    kinds = {bool: "Bool", int: "Int64", float: "Double", complex: "Complex", str: "Str"}
    if not (found := next((kind for type, kind in kinds.items() if isinstance(value, type)), None)):
        raise ValueError(f"an attribute that is a {type(value).__name__}")
    return found


def attribute_node(kind: str, value: Any) -> Node:
    """`kind` is an attribute's type, as the table of signatures spells it. None stands for an empty value."""
    value = value.item() if isinstance(value, np.generic) else value
    if kind.startswith("[") or kind == "IntArray":
        items = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
        if kind == "IntArray":
            return {"#": "1.a_intarray", "D": list(map(int, items))}
        return {"#": "0.a_array", "D": [attribute_node(kind[1:-1], item) for item in items]}
    if kind == "DataType":
        return {"#": "1.a_dtype", "D": "Undefined(ALL_DTYPE)" if value in (None, -1) else dtype_name(value)}
    if kind == "Place":
        return {"#": "1.a_place", "D": value or ANYWHERE}
    if kind == "Scalar":
        return attribute_node(kind_of(value or 0), value)
    if kind == "Complex":
        return {"#": "0.a_c128", "D": [value.real, value.imag]}
    convert: Any = {"Bool": bool, "Int32": int, "Int64": int, "Str": str}.get(kind, float)
    value = convert() if value is None else convert(value)
    if convert is int and not -(limit := 2 ** (int(kind[3:]) - 1)) <= value < limit:
        raise ValueError(f"the number {value}")
    if kind == "Float" and abs(value) > float(np.finfo(np.float32).max):
        value *= math.inf
    if convert is float and not math.isfinite(value):
        return {"#": f"0.{_TAGS[kind]}", "VD": str(value).upper()}
    return {"#": f"0.{_TAGS[kind]}", "D": value}
