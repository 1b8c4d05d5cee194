"""Rebuild `paddle_compat/tensor/_signatures.txt`: the functions whose parameters differ between Paddle's releases.

    python tools/keywords.py "env24/bin/python" "env25/bin/python" "env26/bin/python" "env33/bin/python"

Each argument is a command that starts the Python of one real release, oldest first.
"""

import json
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).parents[1] / "paddle_compat" / "tensor" / "_signatures.txt"
SIDE = Path(__file__).with_name("keywords_side.py")
#: Each of these calls `follow_releases`, but for the top level, which `tensor` does for it.
MODULES = [
    "",
    *"""autograd fft incubate.nn incubate.nn.functional io linalg nn nn.functional
    nn.initializer nn.quant optimizer""".split(),
]
HEADER = """# Written by tools/keywords.py. A row is a function, and then a cell for each release that changed it:
# the release, its parameters, and any `alias=parameter`, with `,option:default` if the alias changes one.
"""


def main(commands: list[str]) -> None:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for command in commands:
        printed = subprocess.check_output([*shlex.split(command), str(SIDE), *MODULES], text=True)
        version, rows = json.loads(printed.splitlines()[-1])
        for path, (names, aliases) in rows.items():
            text = " ".join([*names, *(f"{alias}={name}" for alias, name in sorted(aliases.items()))])
            if text not in list(cells[path].values())[-1:]:
                cells[path][version.rpartition(".")[0]] = text
    lines = [
        "\t".join([path, *(f"{release} {text}" for release, text in row.items())])
        for path, row in sorted(cells.items())
        if len(row) > 1 or any("=" in text or " out" in text.partition("*")[2] for text in row.values())
    ]
    TABLE.write_text(HEADER + "\n".join(lines) + "\n")
    print(f"{len(lines)} functions")


if __name__ == "__main__":
    main(sys.argv[1:])
