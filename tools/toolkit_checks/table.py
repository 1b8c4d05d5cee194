"""Writes a toolkit's row of the table in the manual."""

from pathlib import Path

from .verdict import Verdict

STAGES = ("fails to build", "builds", "trains", "matches")


def write_row(page: Path, title: str, verdicts: dict[str, Verdict]) -> str:
    stages = [verdict.stage for verdict in verdicts.values()]
    if "not run" in stages or not set(stages) & set(STAGES):
        raise SystemExit(f"the results for {title} are incomplete: run `compare` on all of it first")
    counts = [sum(stage in STAGES[index:] for stage in stages) for index in range(len(STAGES))]
    others = ", ".join(f"`{name}`" for name, verdict in verdicts.items() if verdict.stage in STAGES[:-1])
    in_float64 = sum(verdict.stage == "matches" and verdict.only_gradients for verdict in verdicts.values())
    share = f"{counts[-1]} ({counts[-1] / counts[0]:.1%})"
    cells = [
        title,
        len(stages),
        *counts[:-1],
        share + f", {in_float64} in float64" * bool(in_float64),
        others,
    ]
    row = "| " + " | ".join(map(str, cells)) + " |"

    lines = page.read_text(encoding="utf-8").splitlines()
    start = end = (
        next(i for i, line in enumerate(lines) if line.startswith("| Toolkit | Architectures |")) + 2
    )
    while end < len(lines) and lines[end].startswith("|"):
        end += 1
    lines[start:end] = sorted(
        [row, *(line for line in lines[start:end] if not line.startswith(f"| {title} |"))]
    )
    page.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return row
