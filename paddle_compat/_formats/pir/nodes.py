"""The parts of a `.json` program: ops, blocks, types and attributes. `#` names a part, after its dialect's number."""

from collections.abc import Iterator
from typing import Any

from ..._core.dtype import VarType, as_dtype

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
