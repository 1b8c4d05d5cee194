"""Checks Paddle's toolkits, unmodified, against a real Paddle. docs/toolkits.md has the method.

python tools/toolkits.py compare TOOLKIT [PATTERN ...] --paddle PYTHON --packages DIR --repositories DIR
python tools/toolkits.py workflow TOOLKIT [--paddle PYTHON] --packages DIR --repositories DIR
python tools/toolkits.py table TOOLKIT
"""

import argparse
import shlex
import sys
from pathlib import Path

from toolkit_checks import toolkit_module, toolkit_names
from toolkit_checks.runtime import Runtime
from toolkit_checks.sweep import Sweep
from toolkit_checks.table import write_row
from toolkit_checks.workflow import check_workflow

PAGE = Path(__file__).resolve().parent.parent / "docs" / "toolkits.md"


def folder(text: str) -> Path:
    path = Path(text).expanduser().resolve()
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return path


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    compare = commands.add_parser("compare", help="train each architecture for a step, here and on Paddle")
    workflow = commands.add_parser("workflow", help="train, evaluate, resume, export and predict one model")
    table = commands.add_parser("table", help="write the results of `compare` into the manual")
    for command in (compare, workflow, table):
        command.add_argument("toolkit", choices=toolkit_names())
        command.add_argument("--cache", default="~/.cache/paddle_compat/toolkits", help="where results stay")
    for command in (compare, workflow):
        command.add_argument(
            "--paddle", type=shlex.split, required=command is compare, help="a Python that has real Paddle"
        )
        command.add_argument("--packages", type=folder, required=True, help="the toolkits' `pip --target`")
        command.add_argument("--repositories", type=folder, required=True, help="the folder of their clones")
        command.add_argument(
            "--paddle-packages", type=folder, help="--packages for Paddle, if its Python is another version"
        )
    for command in (compare, table):
        command.add_argument(
            "--api", default="2.6", help="the API level, which must be that Paddle's release"
        )
    compare.add_argument("patterns", nargs="*", metavar="PATTERN", help="such as 'ResNet*'; default: all")
    compare.add_argument("--limit", type=int, default=60, help="CPU seconds for a model (default: 60)")
    compare.add_argument(
        "--again",
        choices=["failed", "ours", "both"],
        help="forget results: ours that don't match, all of ours, or Paddle's too",
    )
    return parser


def main(argv: list[str] | None = None) -> int:
    parser = make_parser()
    args = parser.parse_args(argv)
    toolkit = toolkit_module(args.toolkit)
    cache = Path(args.cache).expanduser().resolve() / args.toolkit
    api = getattr(args, "api", "2.6")
    sweep = Sweep(args.toolkit, cache if api == "2.6" else cache / api, api)
    if args.command == "table":
        title = toolkit.TITLE if api == "2.6" else f"{toolkit.TITLE}, `--api {api}`"
        print(write_row(PAGE, title, sweep.verdicts()))
        return 0

    repository = args.repositories / toolkit.REPOSITORY
    if not repository.is_dir():
        parser.error(f"{toolkit.TITLE} needs a clone at {repository}")
    ours = Runtime(None, args.packages, repository)
    paddle = Runtime(args.paddle, args.paddle_packages or args.packages, repository)
    if args.command == "workflow":
        return int(not check_workflow(toolkit, cache / "workflow", ours, paddle if args.paddle else None))

    sweep.run(paddle, ours, args.patterns, args.limit, args.again)
    verdicts = sweep.verdicts(args.patterns)
    for name, verdict in verdicts.items():
        print(f"{name}: {verdict.stage}. {verdict.detail}")
    stages = [verdict.stage for verdict in verdicts.values() if verdict.stage != "fails on Paddle"]
    print(f"{stages.count('matches')} match, of {len(stages)} that run on Paddle, of {len(verdicts)}")
    return int(set(stages) != {"matches"})


if __name__ == "__main__":
    sys.exit(main())
