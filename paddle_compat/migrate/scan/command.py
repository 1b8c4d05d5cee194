"""Report what scripts, notebooks and saved models use of Paddle, without running them."""

import argparse
import json
from pathlib import Path


def _percent(text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) <= 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a percentage from 0 to 100, not {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file or a folder")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="files or folders to leave out"
    )
    parser.add_argument(
        "--fail-under",
        type=_percent,
        metavar="PERCENT",
        help="exit with 1 only below this supported share (default: if anything is unsupported or unreadable)",
    )


def main(args: argparse.Namespace) -> int:
    from . import findings, report

    paths = []
    for path in args.paths:
        # A model may be named by its prefix, as it is when it is loaded.
        spellings = (Path(f"{path}{suffix}") for suffix in ("", ".pdmodel", ".json"))
        paths.append(
            next(filter(Path.exists, spellings), None) or args.parser.error(f"there is no {str(path)!r}")
        )
    found = findings.scan(paths, args.exclude)
    if not found.files and not found.problems:
        args.parser.error(f"there are no scripts, notebooks or saved models in {', '.join(map(str, paths))}")
    print(json.dumps(report.as_json(found), indent=1) if args.json else report.as_text(found))
    if args.fail_under is not None:
        return int(report.share_needed(found) < args.fail_under)
    return int(report.share_needed(found) < 100 or bool(found.problems or found.stopping_imports))
