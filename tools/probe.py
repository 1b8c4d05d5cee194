"""Run one file of probes here and on a real Paddle, and list the differences.

    python tools/probe.py PROBES.py [--only REGEX] [--keep DIR] [--all] -- PYTHON ...

`PYTHON ...` starts the Python of a real Paddle. Our side runs at that release's API level.

A probe gives numbers, text, dtypes, arrays or tensors, in any nesting. The file holds probes in three forms:

- functions named `probe_*`, without arguments;
- `PROBES`, a dict of such functions or of source texts by name, or a list of source texts. A text's value is that of
  its last statement, and it sees the file's globals;
- `PROBES` as one text, with a probe on each line. Further lines of a probe are indented by one extra space.

Each probe runs in a forked process and an empty folder, so modes and files don't carry over. Warm up at the file's top
whatever is slow at first use. `SHARE_A_PROCESS = True` is quicker, for probes that leave no state behind, or
none that the file's `reset()` doesn't clear before each.

A difference is SILENT when both sides give a value, REFUSED when only Paddle does, and LENIENT when only we do.
The exit status is 1 if any is silent or refused.
"""

import argparse
import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

SIDE = Path(__file__).with_name("probe_side.py")
ASK = "import paddle; assert not hasattr(paddle, 'register_op'), 'not the real Paddle'; print(paddle.__version__)"
RELATIVE, ABSOLUTE = 1e-4, 1e-6


def difference(ours: Any, theirs: Any, where: str = "value") -> str | None:
    """Where two JSON values first differ, or None."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        parts = [difference(ours[key], theirs[key], f"{where}.{key}") for key in theirs]
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        parts = [difference(a, b, f"{where}[{i}]") for i, (a, b) in enumerate(zip(ours, theirs))]
    else:
        same = ours == theirs and type(ours) is type(theirs)
        if isinstance(ours, float) and isinstance(theirs, float):
            both_nan = math.isnan(ours) and math.isnan(theirs)
            same = both_nan or math.isclose(ours, theirs, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
        return None if same else f"{where} is {ours!r:.150}, and on Paddle {theirs!r:.150}"
    return next(filter(None, parts), None)


def verdict(ours: dict[str, Any], theirs: dict[str, Any]) -> tuple[str, str]:
    if "error" in theirs:
        return "BOTH FAIL" if "error" in ours else "LENIENT", theirs["error"]
    if "error" in ours:
        return "REFUSED", ours["error"]
    found = difference(ours["value"], theirs["value"])
    return ("SILENT", found) if found else ("SAME", f"{ours['value']!r:.150}")


def answers(command: list[str], probes: Path, pattern: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        target, log = Path(scratch, "answers.json"), Path(scratch, "log")
        with log.open("w") as output:  # A pipe would stay open while a probe's stray workers live.
            done = subprocess.run(
                [*command, str(SIDE), str(probes), str(target), pattern],
                env={**os.environ, "PADDLE_COMPAT_OFFLINE": "1", "CPU_NUM": "1"},
                stdout=output,
                stderr=output,
            )
        if done.returncode:
            sys.exit(
                f"{probes.name} doesn't load under {' '.join(command)}:\n{log.read_text(errors='replace')[-2000:]}"
            )
        return json.loads(target.read_text())


def paddle_side(python: list[str], probes: Path, pattern: str, keep: Path | None) -> dict[str, Any]:
    """Paddle's version and answers, from `keep` if the same probes have been asked before."""
    key = hashlib.sha256(repr((python, pattern, probes.read_bytes())).encode()).hexdigest()[:16]
    kept = keep and keep / f"{probes.stem}-{key}.json"
    if kept and kept.exists():
        return json.loads(kept.read_text())
    version = subprocess.run([*python, "-c", ASK], stdout=subprocess.PIPE, text=True, check=True).stdout
    side = {"version": version.split()[-1], "answers": answers(python, probes, pattern)}
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(side))
    return side


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("probes", type=Path)
    parser.add_argument("python", nargs="+")
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep Paddle's answers for the next run")
    parser.add_argument("--all", action="store_true", help="list the probes that agree too")
    args = parser.parse_args()
    probes = args.probes.resolve()
    real = paddle_side(args.python, probes, args.only, args.keep)
    release = ".".join(real["version"].split(".")[:2])
    ours = answers([sys.executable, "-m", "paddle_compat", "run", "--api", release], probes, args.only)
    counts: Counter[str] = Counter()
    for name, theirs in real["answers"].items():
        kind, detail = verdict(ours.get(name, {"error": "the file has no such probe here"}), theirs)
        counts[kind] += 1
        if args.all or kind != "SAME":
            print(f"{kind} {name}\n    {detail}")
    totals = ", ".join(f"{count} {kind.lower()}" for kind, count in counts.most_common())
    print(f"Paddle {real['version']}, {counts.total()} probes: {totals}")
    return int(bool(counts["SILENT"] or counts["REFUSED"]))


if __name__ == "__main__":
    sys.exit(main())
