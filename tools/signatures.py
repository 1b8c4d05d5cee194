"""Rebuild `paddle_compat/_core/signatures.txt`: what each Paddle release's ops and kernels take and give.

    python tools/signatures.py "env18/bin/python" "env24/bin/python" ... "env33/bin/python"

Each argument is a command that starts the Python of one real release, oldest first. Paddle 3 needs `g++`.
A release that is not one of our API levels, such as 3.0, adds only the ops of its `.json` programs.
"""

import json
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from paddle_compat._core.level import LEVELS
from paddle_compat._core.signatures import FILE

ASK = Path(__file__).with_name("signature_sources") / "ask.py"


def ask(command: str) -> dict:
    run = subprocess.run(
        [*shlex.split(command), "-W", "ignore", str(ASK)], stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(run.stdout.splitlines()[-1])


def with_older_names(name: str, kernel: dict, form: str, answer: dict, newest: dict) -> dict:
    """Name the kernel's op in a ProgramDesc, and write each argument as `name=ItsNameThere` if they differ."""
    base = name.removesuffix("_")
    type = base
    for source in (answer, newest):
        found = [type for type, kernel in source["kernel_of"].items() if kernel in (base, base + "_")]
        # Of two ops that share a kernel, the later has its name or a higher number.
        type = base if base in found else max((x for x in found if not x.endswith("_v1")), default=type)
    older = newest["older_names"].get(type, {})
    # Arguments go by position, so one that has been renamed takes today's name.
    then, now = (
        dict(x[:2] for x in row.get("arguments", ())) for row in (kernel, newest["rows"][form].get(name, {}))
    )
    is_same_kernel = form == "call" and all(
        a == b for a, b in zip(then.values(), now.values()) if "tensor" in a
    )
    today = {a: b for a, b in zip(then, now) if is_same_kernel and a not in now and b not in then}

    def spelt(word: str) -> str:
        word = today.get(word, word)
        return word if older.get(word, word) == word else f"{word}={older[word]}"

    lists = {part: items for part, items in kernel.items() if isinstance(items, list)}
    renamed = {part: [[spelt(word), *rest] for word, *rest in items] for part, items in lists.items()}
    return {"type": type} | kernel | renamed


def main(commands: list[str]) -> None:
    answers = [ask(command) for command in commands]
    releases = defaultdict(list)
    for answer in answers:
        for form, rows in answer["rows"].items():
            for name, row in rows.items() if form == "pir" or answer["release"] in LEVELS else ():
                if form in ("call", "pir"):
                    row = with_older_names(name, row, form, answer, answers[-1])
                releases[name, form, json.dumps(row, separators=(",", ":"))].append(answer["release"])
    lines = (
        f"{name}\t{form}\t{' '.join(found)}\t{row}" for (name, form, row), found in sorted(releases.items())
    )
    FILE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
