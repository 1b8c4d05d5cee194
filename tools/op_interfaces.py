"""Rebuild `paddle_compat/_formats/op_interfaces.txt`: each Paddle release's op slots and attribute types.

    python tools/op_interfaces.py "env18/bin/python" "env24/bin/python" ...

Each argument is a command that starts the Python of one real release.
"""

import json
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).parents[1] / "paddle_compat" / "_formats" / "op_interfaces.txt"

# Runs in the other Python, which may be as old as 3.7.
ASK = r"""
import importlib, json, paddle
assert not hasattr(paddle, "register_op"), "this is not the real Paddle"
base = importlib.import_module("paddle.base" if hasattr(paddle, "base") else "paddle.fluid")
core = base.core
versions = core.get_op_version_map() if hasattr(core, "get_op_version_map") else {}
skipped = '''op_role op_role_var op_namescope op_callstack op_device with_quant_attr use_mkldnn use_onednn
    mkldnn_data_type onednn_data_type use_quantizer use_cudnn exhaustive_search workspace_size_MB'''.split()
registered = set(getattr(core, "get_all_op_names", core._get_all_register_op_kernels)())
rows = {}
for op in base.framework.get_all_op_protos():
    defaults = core.get_op_attrs_default_value(op.type.encode()) if hasattr(core, "get_op_attrs_default_value") else {}
    def slots(side):
        return " ".join(s.name + "*" * s.duplicable + "?" * s.dispensable for s in side)
    def default(name):
        value = defaults.get(name)
        value = value.value() if hasattr(value, "value") and callable(value.value) else value
        return value if isinstance(value, (bool, int, float, str, list)) else None
    attrs = {
        a.name + "?" * getattr(a, "support_tensor", False): [a.type, default(a.name)]
        for a in op.attrs if a.name not in skipped
    }
    version = versions[op.type].version_id() if op.type in versions else 0
    rows[op.type] = [str(version), slots(op.inputs), slots(op.outputs), json.dumps(attrs, separators=(",", ":"))]
    rows[op.type].append("grad" if op.type + "_grad" in registered else "-")
print(json.dumps([".".join(paddle.__version__.split(".")[:2]), rows]))
"""


def main(commands: list[str]) -> None:
    releases = defaultdict(list)
    for command in commands:
        run = subprocess.run(
            [*shlex.split(command), "-c", ASK], stdout=subprocess.PIPE, text=True, check=True
        )
        release, rows = json.loads(run.stdout.splitlines()[-1])
        for type, row in rows.items():
            releases[(type, *row)].append(release)
    lines = ("\t".join([type, " ".join(found), *row]) for (type, *row), found in sorted(releases.items()))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
