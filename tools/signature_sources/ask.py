"""Print one real Paddle's signatures as JSON. It runs in that release's Python, which may be as old as 3.7."""

from __future__ import annotations

import ast
import ctypes
import importlib
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import paddle

assert not hasattr(paddle, "register_op"), "this is not the real Paddle"
RELEASE = ".".join(paddle.__version__.split(".")[:2])
ROOT = Path(paddle.__file__).parent
base = importlib.import_module("paddle.base" if hasattr(paddle, "base") else "paddle.fluid")
core = base.core
PROTOS = base.framework.get_all_op_protos()

ENGINE_ATTRS = """op_role op_role_var op_namescope op_callstack op_device with_quant_attr use_mkldnn use_onednn
    mkldnn_data_type onednn_data_type use_quantizer use_cudnn exhaustive_search workspace_size_MB""".split()
#: Kernels for higher derivatives, sparse tensors, sparse rows and other vendors' chips.
LEFT_OUT = re.compile(
    r"(double|triple|grad)_grad|_grad_|_(sp|sr|xpu)_?$|^(sparse|strings)_(?!attention|momentum|weight)"
)


def defaults_of(type: str) -> dict[str, Any]:
    given = (
        core.get_op_attrs_default_value(type.encode()) if hasattr(core, "get_op_attrs_default_value") else {}
    )
    values = {name: x.value() if callable(getattr(x, "value", None)) else x for name, x in given.items()}
    return {name: x for name, x in values.items() if isinstance(x, (bool, int, float, str, list))}


def program_ops() -> dict[str, list[Any]]:
    """The slots and attributes of each op of a ProgramDesc."""
    versions = core.get_op_version_map() if hasattr(core, "get_op_version_map") else {}
    registered = set(getattr(core, "get_all_op_names", core._get_all_register_op_kernels)())

    def slots(side: Any) -> str:
        return " ".join(s.name + "*" * s.duplicable + "?" * s.dispensable for s in side)

    def row(op: Any) -> list[Any]:
        defaults = defaults_of(op.type)
        attrs = {
            a.name + "?" * getattr(a, "support_tensor", False): [a.type, defaults.get(a.name)]
            for a in op.attrs
            if a.name not in ENGINE_ATTRS
        }
        version = versions[op.type].version_id() if op.type in versions else 0
        return [version, slots(op.inputs), slots(op.outputs), attrs, op.type + "_grad" in registered]

    return {op.type: row(op) for op in PROTOS}


def legacy_calls() -> dict[str, str]:
    """For `_legacy_C_ops`: the inputs, the outputs that the caller passes or counts, and the results."""
    module = core.eager.ops.legacy
    arguments, results = module.get_core_ops_args_info(), module.get_core_ops_returns_info()
    rows = {}
    for op in (op for op in PROTOS if op.type in arguments):
        given, inputs = arguments[op.type], [slot.name for slot in op.inputs]
        # An input and an output may share a name, and then the input is the first of them.
        count = len([n for i, n in enumerate(given) if n in inputs and n not in given[:i]])
        spelt = {slot.name.replace("-", "_"): slot.name for slot in op.outputs}
        outputs = [spelt.get(name, name) for name in results.get(op.type, ())]
        rows[op.type] = " | ".join(map(" ".join, (given[:count], given[count:], outputs)))
    return rows


def test_orders() -> dict[str, dict[str, str]]:
    """The order in which OpTest passes an op's arguments to `python_api`, after those that hold on a condition."""
    with base.dygraph.guard():
        tracer, tensor = base.framework._dygraph_tracer(), paddle.to_tensor([1.0])

        def order(op: Any, inputs: list[str], attrs: dict[str, Any]) -> str | None:
            outputs = {slot.name: [tensor] for slot in op.outputs}
            try:
                found = tracer._get_kernel_signature(op.type, {n: [tensor] for n in inputs}, outputs, attrs)
            except (RuntimeError, ValueError):
                return None
            return " | ".join(map(" ".join, found)) if any(found) else None

        rows = {}
        for op in PROTOS:
            needed = [slot.name for slot in op.inputs if not slot.dispensable]
            usual = order(op, needed, {})
            trials = {
                slot.name: order(op, [*needed, slot.name], {}) for slot in op.inputs if slot.dispensable
            }
            # An input that only supplies an attribute takes that attribute's place, which needs no row.
            trials = {n: found for n, found in trials.items() if found and n in found.split("|")[0].split()}
            for name, default in defaults_of(op.type).items():
                if name not in ENGINE_ATTRS and type(default) in (bool, int) and default in (0, -1):
                    trials[name] = order(op, needed, {name: True if default is False else default + 1})
            if usual:
                rows[op.type] = {n: found for n, found in sorted(trials.items()) if found and found != usual}
                rows[op.type][""] = usual
        return rows


def split(text: str) -> list[str]:
    """At the commas that no bracket encloses."""
    parts, depth = [""], 0
    for letter in re.findall("<<|.", text):
        depth += (letter in ("<", "(", "{")) - (letter in (">", ")", "}"))
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def kind_of(cpp_type: str) -> str:
    if "Tensor" in cpp_type:
        return "tensor" + "s" * ("vector" in cpp_type) + "?" * ("optional" in cpp_type)
    kinds = {"vector": "list", "IntArray": "ints", "Scalar": "scalar", "DataType": "dtype", "Place": "place"}
    return next((kind for word, kind in kinds.items() if word in cpp_type), "plain")


def literal(text: str, kind: str) -> Any:
    """A C++ default as a Python value. A dtype is its name, and None stands for none."""
    if kind in ("dtype", "place") or "::" in text:
        name = text.rpartition("::")[2].lower()
        return name if kind == "dtype" and name != "undefined" else None
    text = re.sub(r"(?<=[\d.])[fL]\b", "", text).replace("{", "[").replace("}", "]")
    value = eval(text, {"__builtins__": {}, "true": True, "false": False, "INT64_MAX": 2**63 - 1})
    return [value] if kind in ("list", "ints") and not isinstance(value, list) else value


def kernel_calls() -> dict[str, Any]:
    """For `_C_ops`: each function's arguments, with their kinds and defaults, and its results."""
    headers = (ROOT / "include/paddle/phi/api/include" / name for name in ("api.h", "fused_api.h"))
    text = "".join(header.read_text() for header in headers if header.exists())
    results, rows = core.eager.ops.get_core_ops_returns_info(), {}
    for returned, name, parameters in re.findall(r"^PADDLE_API (.*?) (\w+)\((.*)\);$", text, re.MULTILINE):
        if LEFT_OUT.search(name) or name.endswith("_grad") or not hasattr(core.eager.ops, name):
            continue
        arguments, changed = [], []
        for parameter in split(parameters):
            declared, _, default = (part.strip() for part in parameter.partition("="))
            cpp_type, _, word = declared.rpartition(" ")
            if word != "predefined_out":
                kind = kind_of(cpp_type)
                arguments.append([word, kind] + ([literal(default, kind)] if default else []))
                changed += [word] if cpp_type.endswith("&") and not cpp_type.startswith("const") else []
        types = split(returned[len("std::tuple<") : -1]) if returned.startswith("std::tuple") else [returned]
        names = results.get(name) or results.get(name.rstrip("_")) or ["out"]
        rows[name] = {
            "arguments": arguments,
            "results": [[word, kind_of(type)] for word, type in zip(names, types)],
            "in_place": dict(zip((word for word, type in zip(names, types) if type.endswith("&")), changed)),
        }
    return rows


def short_type(cpp_type: str) -> str:
    """`pir::ArrayAttribute<pir::Int32Attribute>` is `[Int32]`, and a vector of dense tensors `[DenseTensor]`."""
    words = re.findall(r"(\w+)(?:Attribute|Type)\b", cpp_type)
    return f"[{words[1]}]" if len(words) > 1 else words[0]


def from_cpp() -> tuple[Any, ...]:
    """The ops of PIR, the kernel of each op of a ProgramDesc, and that op's names for the kernel's arguments."""
    paddle_library = ctypes.CDLL(str(ROOT / "base/libpaddle.so"), ctypes.RTLD_GLOBAL)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "glog").mkdir()  # The headers log with it, and the package leaves it out.
        Path(folder, "glog/logging.h").write_text("#define VLOG(level) std::ostringstream()\n")
        includes = [f"-I{path}" for path in (ROOT / "include", folder, ROOT / "include/third_party")]
        source, built = Path(__file__).with_name("op_info.cc"), f"{folder}/op_info.so"
        subprocess.run(
            ["g++", "-std=c++17", "-shared", "-fPIC", "-w", *includes, source, "-o", built], check=True
        )
        library = ctypes.CDLL(built)
    library.op_info.restype = library.older_names.restype = ctypes.c_char_p
    on_cpu = {name for name, keys in core._get_registered_phi_kernels().items() if "CPU" in str(keys)}
    headers = ROOT / "include/paddle/fluid/pir/dialect/operator/ir"
    text = (headers / "pd_op.h").read_text() + (headers / "manual_op.h").read_text()
    rows = {}
    for cpp_class, name in re.findall(r'class\s+(?:\w+\s+)?(\w+Op)\s*:[^{]*\{[^}]*?"pd_op\.(\w+)"', text):
        symbol = f"_ZN6paddle7dialect{len(cpp_class)}{cpp_class}9GetOpInfoB5cxx11Ev"
        if LEFT_OUT.search(name) or not hasattr(paddle_library, symbol):
            continue
        info = library.op_info(paddle_library[symbol]).decode()
        operands, attrs, results, in_place, kernel = ast.literal_eval(info)
        rows[name] = {
            "arguments": [[word, short_type(type) + "?" * optional] for word, type, optional in operands],
            "attrs": [[word, short_type(type)] for word, type in attrs],
            "results": [[word, short_type(type) + "?" * optional] for word, type, optional in results],
            "in_place": in_place,
            "on_cpu": kernel in on_cpu,
        }
    return (rows, *ast.literal_eval(library.older_names().decode()))


def main() -> None:
    rows: dict[str, Any] = {"op": program_ops()}
    kernel_of, older_names = {}, {}
    if RELEASE >= "2.4":
        rows.update(legacy=legacy_calls(), call=kernel_calls())
        kernel_of = {op.type: core._get_phi_kernel_name(op.type) for op in PROTOS}
    if RELEASE in ("2.4", "2.5"):  # The releases whose tests use our OpTest.
        rows["test"] = test_orders()
    if RELEASE >= "3.0":
        rows["pir"], kernel_of, older_names = from_cpp()
    print(json.dumps({"release": RELEASE, "rows": rows, "kernel_of": kernel_of, "older_names": older_names}))


if __name__ == "__main__":
    main()
