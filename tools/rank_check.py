"""Runs each parallel strategy on several ranks, and compares it with one process.

python tools/rank_check.py [--ranks N] [--skip PATTERN] [--gpus] [PATTERN ...]
"""

import argparse
import json
import sys
from fnmatch import fnmatch

from rank_checks.registry import all_checks
from rank_checks.runner import run


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="such as 'sharding.*'; default: all")
    parser.add_argument("--ranks", type=int, help="only the checks for this many ranks")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="leave these out")
    parser.add_argument("--gpus", action="store_true", help="a GPU for each rank and NCCL, in place of gloo")
    parser.add_argument("--json", action="store_true", help="print each result as a line of JSON")
    args = parser.parse_args(argv)
    checks = [
        check
        for check in all_checks().values()
        if args.ranks in (None, check.ranks) and any(fnmatch(check.name, p) for p in args.patterns or "*")
    ]
    checks = [check for check in checks if not any(fnmatch(check.name, p) for p in args.skip)]
    if not checks:
        parser.error(f"no check matches; there are {', '.join(all_checks())}")
    failed = False
    for result in run(checks, args.gpus):
        print(json.dumps(result._asdict()) if args.json else result, flush=True)
        failed |= not result.passed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
