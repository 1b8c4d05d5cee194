"""Writes the API coverage page: how many of a Paddle release's public names work here, and which don't.

    python tools/api_coverage.py LEVEL=NAMES [LEVEL=NAMES ...]

NAMES is a file with a dotted name, such as `paddle.nn.Linear`, at the start of each line.
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from paddle_compat import supported
from paddle_compat._core.level import LEVELS
from paddle_compat._core.names.hiding import names_of
from paddle_compat._core.state import state
from paddle_compat._ops import load_all

PAGE = Path(__file__).resolve().parents[1] / "docs" / "api-coverage.md"
INTRODUCTION = """# API coverage

`tools/api_coverage.py` writes this page by looking up each of a release's public names. A
[stand-in](names.md#stand-ins) counts as absent. That a name is present doesn't show that it is right:
[conformance.md](conformance.md) measures that.
"""


def section(level: str, names: Iterable[str]) -> str:
    modules: dict[str, dict[str, bool]] = {}
    with state.changed(level=LEVELS[level]), names_of(LEVELS[level]):
        for name in names:
            module, _, leaf = name.rpartition(".")
            modules.setdefault(module, {})[leaf] = supported(name)
    found = [present for leaves in modules.values() for present in leaves.values()]
    lines = [f"## Paddle {level}", "", f"{sum(found):,} of {len(found):,} names work.", ""]
    lines += ["| Module | Present | Absent |", "|---|---|---|"]
    for module, leaves in sorted(modules.items()):
        absent = ", ".join(f"`{leaf}`" for leaf, present in leaves.items() if not present)
        count = sum(leaves.values())
        lines.append(f"| `{module}` | {count} of {len(leaves)} | {absent if count else 'All'} |")
    return "\n".join(lines) + "\n"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lists", nargs="+", metavar="LEVEL=NAMES")
    parser.add_argument("--page", type=Path, default=PAGE)
    args = parser.parse_args(argv)
    parts = [INTRODUCTION]
    for level, _, file in (item.partition("=") for item in args.lists):
        if level not in LEVELS or not Path(file).is_file():
            parser.error(f"expected one of {', '.join(LEVELS)}, then = and a file, not {level}={file}")
        lines = Path(file).read_text().splitlines()
        parts.append(section(level, [line.split()[0] for line in lines if line.startswith("paddle.")]))
    types = ", ".join(f"`{type}`" for type in sorted(load_all()))
    parts.append(
        f"## Ops\n\nPrograms and saved models may use these {len(load_all())} op types.\n\n{types}\n"
    )
    args.page.write_text("\n".join(parts))


if __name__ == "__main__":
    main()
