"""Run a script here and on a real Paddle, and show the first layer whose output or gradient departs."""

import argparse
import os
import signal
import sys

from ..._core import level
from ..._core.names.hiding import choose_level
from ..options import count
from ..terminal import printable


def _steps(text: str) -> int:
    if not count(text):
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _tolerance(text: str) -> float:
    try:
        if 0 < (value := float(text)) < 1:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be between 0 and 1, such as 1e-4, not {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", help="the script, which is run up to three times")
    parser.add_argument("arguments", nargs="*", help="after --, the script's arguments")
    parser.add_argument(
        "--against",
        required=True,
        metavar="PYTHON",
        help="a Python that has a real Paddle, or its environment",
    )
    parser.add_argument(
        "--html", metavar="FILE", help="also write a page with every layer and both loss curves"
    )
    parser.add_argument(
        "--steps",
        type=_steps,
        default=3,
        metavar="N",
        help="compare layers in the first N steps (default: 3)",
    )
    parser.add_argument(
        "--stop-after",
        type=_steps,
        metavar="N",
        help="end the script after N steps (default: 100, or --steps)",
    )
    parser.add_argument(
        "--tolerance",
        type=_tolerance,
        default=1e-4,
        help="the error allowed, as a share of a tensor's largest value (default: 1e-4)",
    )
    parser.epilog = "Without --api, the level is the one closest to the real Paddle."


def main(args: argparse.Namespace) -> int:
    from ..._formats.files import writing
    from . import page, sides, summary

    if not os.path.isfile(args.script):
        args.parser.error(f"there is no file {args.script!r}")
    if args.html and (
        os.path.isdir(args.html) or os.path.realpath(args.html) == os.path.realpath(args.script)
    ):
        args.parser.error(f"--html must name a page to write, not {args.html!r}")
    # By default this signal would leave the script running, and its record on the disk.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        python = sides.interpreter(args.against)
        closest = level.level_for_version(sides.real_version(python)).name
        if not (args.api or os.environ.get(level.VARIABLE)):
            choose_level(closest)
        last_step = args.stop_after or max(args.steps, 100)
        comparison = sides.compare(
            [args.script, *args.arguments], python, args.steps, last_step, args.tolerance
        )
        if comparison.level != closest:
            comparison.notes.append(
                f"The level closest to this Paddle is {closest}, and not {comparison.level}."
            )
        print(*map(printable, summary.as_lines(comparison)), sep="\n")
        if args.html:
            with writing(args.html) as file:
                file.write(page.as_html(comparison).encode(errors="backslashreplace"))
            print(printable(f"Wrote {args.html}"))
    except (sides.CannotCompare, OSError, ValueError) as error:
        args.parser.exit(2, f"paddle-compat diff: {error}\n")
    finally:
        signal.signal(signal.SIGTERM, before)
    return int(bool(comparison.departures() or comparison.crash))
