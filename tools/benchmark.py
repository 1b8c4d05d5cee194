"""Times the same Paddle source on paddle_compat and on real Paddle, with hand-written torch beside them.

    python tools/benchmark.py [WORK ...] [--paddle PYTHON ...] [--clients FOLDER] [--write]

The sides take turns, with equal threads, and their results must agree. The status is 1 if a work fails or
is over a limit. `docs/performance.md` has the method.
"""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.measuring import Settings, measure, paddle_version
from benchmarks.processes import SideError
from benchmarks.results import by_area
from benchmarks.works import WORKS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = ", ".join(dict.fromkeys(work.row if work.area else work.name for work in WORKS))
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"any of {names}; `op` means every op/...")
    parser.add_argument(
        "--paddle", action="append", default=[], metavar="PYTHON", help="an interpreter that has real Paddle"
    )
    parser.add_argument("--clients", type=Path, help="a folder with the packages jieba and rapidocr_paddle")
    parser.add_argument("--threads", type=int, default=1, help="for each side (default: 1)")
    parser.add_argument("--rounds", type=int, default=11, help="the turns that each side takes (default: 11)")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, in place of wall time")
    parser.add_argument("--write", action="store_true", help="put the table and chart in docs/performance.md")
    return parser


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    for name in args.works:
        if not any(name in (work.name, work.row) for work in WORKS):
            parser.error(f"there is no work {name!r}; --help lists them")
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    if args.write and (args.works or not args.paddle or not args.clients):
        parser.error("--write replaces the whole table, so it needs --paddle and --clients, and no WORK")
    for package in ("jieba", "rapidocr_paddle") if args.clients else ():
        if not (args.clients / package).is_dir():
            parser.error(f"{args.clients} has no package {package}")
    paddles = {}
    for python in args.paddle:
        if (found := shutil.which(python)) is None:
            parser.error(f"{python} is not a program")
        try:
            paddles[paddle_version(str(Path(found).absolute()))] = str(Path(found).absolute())
        except SideError as error:
            parser.error(f"no real Paddle in {error}")

    clients = str(args.clients.resolve()) if args.clients else None
    clock = "process_time" if args.cpu_time else "perf_counter"
    works = [work for work in WORKS if not args.works or {work.name, work.row} & set(args.works)]
    setting, results = report.setting(args.threads, list(paddles)), []
    print(f"{setting}\n\n{report.HEADER}", flush=True)
    for result in measure(works, Settings(paddles, clients, args.threads, args.rounds, clock)):
        results.append(result)
        print(report.line(result), flush=True)
        for message in filter(None, [*result.notes, result.error]):
            print(message, file=sys.stderr, flush=True)
    print(f"\n{report.areas(results)}")
    if args.write:
        report.write(PAGE, results, setting)
    means_hold = all(mean.holds for _, mean, _ in by_area(results))
    return int(not (means_hold and all(result.holds for result in results)))


if __name__ == "__main__":
    sys.exit(main())
