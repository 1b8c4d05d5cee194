"""The results as a Markdown table and as a chart."""

import math
import os
import platform
import re
from collections.abc import Sequence
from html import escape
from importlib.metadata import version
from pathlib import Path
from statistics import median

from .results import OURS, Figure, Result, by_area

HEADER = "| Work | Ours | ÷ torch | Limit | ÷ Paddle | Limit | Faster Paddle |\n|---|--:|--:|--:|--:|--:|---|"
START, END = "<!-- results -->", "<!-- end of results -->"
CHART = "performance.svg"
#: How many of the areas' works the page lists.
_WORST = 12


def _amount(result: Result, side: str) -> str:
    value = median(result.rounds[side])
    if result.work.kind == "memory":
        return f"{value / 2**20:.0f} MB"
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{value * scale:.3g} {unit}"


def _cells(figure: Figure | None, unit: str = "") -> list[str]:
    if figure is None:
        return ["", ""]
    value = f"{figure.value:.2f}{unit}"
    spread = f" ({figure.low:.2f}–{figure.high:.2f})" if figure.low != figure.high else ""
    return [(value if figure.holds else f"**{value}**") + spread, f"{figure.limit:g}{unit}"]


def line(result: Result) -> str:
    if result.error or result.skipped:
        cells = [result.skipped or "**failed**", *[""] * 5]
    elif result.own:
        figure, limit = _cells(result.own, result.work.unit)
        cells = [f"{figure}, limit {limit}", *[""] * 5]
    else:
        paddle = result.faster_paddle
        cells = [_amount(result, OURS), *_cells(result.against_torch), *_cells(result.against_paddle)]
        cells.append(f"{paddle.removeprefix('Paddle ')}: {_amount(result, paddle)}" if paddle else "")
    return f"| {' | '.join([result.work.title, *cells])} |"


def areas(results: Sequence[Result]) -> str:
    """A table of each area's mean, and one of the slowest works."""
    means = ["| Area | Works | ÷ Paddle | Limit | Best | Worst |", "|---|--:|--:|--:|--:|--:|"]
    works = []
    for area, mean, ratios in by_area(results):
        cells = [area.title, str(len(ratios)), *_cells(mean), *(f"{ratios[i][0]:.2f}" for i in (-1, 0))]
        means.append(f"| {' | '.join(cells)} |")
        works += [(ratio, area, result) for ratio, result in ratios]
    slowest = ["| Slowest works | Area | Ours | ÷ Paddle |", "|---|---|--:|--:|"]
    for _, area, result in sorted(works, key=lambda work: -work[0])[:_WORST]:
        cells = [result.work.title, area.title, _amount(result, OURS), _cells(result.against_paddle)[0]]
        slowest.append(f"| {' | '.join(cells)} |")
    return "\n".join([*means, "", *slowest]) if works else ""


def setting(threads: int, paddles: Sequence[str]) -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    processor = next(iter(re.findall(r"model name\s*: (.*)", text)), platform.machine())
    vectors = next((f", {name}" for name in ("AVX512", "AVX2") if name.lower() in text), "")
    software = [f"Python {platform.python_version()}", f"torch {version('torch')}"]
    software += [f"Paddle {name}" for name in paddles]
    hardware = f"{processor}{vectors}, {os.cpu_count()} cores, {threads} thread{'s' * (threads > 1)} a side"
    return f"{hardware}. {', '.join(software)}."


def chart(results: Sequence[Result]) -> str:
    """Bars from 1 to each ratio, on a logarithmic axis from 1/8 to 4."""
    shown = [result for result in results if result.against_torch or result.against_paddle]
    left, width, top, pitch = 250, 500, 56, 26
    bottom, colours = top + pitch * len(shown), ("#d9772b", "#2b6cb0")

    def x(ratio: float) -> float:
        return round(left + width * (min(max(math.log2(ratio), -3), 2) + 3) / 5, 1)

    def text(at: float, y: float, words: str, anchor: str, colour: str = "#222") -> str:
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'

    def rule(x1: float, y1: float, x2: float, y2: float, colour: str, thickness: float) -> str:
        return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{thickness}"/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {bottom + 12}"',
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left, 18, "■ ours ÷ torch", "start", colours[0]),
        text(left + 120, 18, "■ ours ÷ the faster Paddle", "start", colours[1]),
        text(left + width, 18, "Left is better. A tick is a limit.", "end"),
    ]
    for ratio in (0.125, 0.25, 0.5, 1, 2, 4):
        parts.append(rule(x(ratio), top - 6, x(ratio), bottom, "#888" if ratio == 1 else "#ddd", 1))
        parts.append(text(x(ratio), top - 12, f"{ratio:g}", "middle"))
    for i, result in enumerate(shown):
        parts.append(text(left - 10, top + pitch * i + 15, result.work.title.replace("`", ""), "end"))
        for j, figure in enumerate((result.against_torch, result.against_paddle)):
            if figure:
                y = top + pitch * i + 6 + 10 * j
                parts.append(rule(x(1), y, x(figure.value), y, colours[j], 8))
                parts.append(rule(x(figure.limit), y - 5, x(figure.limit), y + 5, "#000", 1.5))
    return "\n".join([*parts, "</svg>", ""])


def write(page: Path, results: Sequence[Result], setting: str) -> None:
    """Replace what stands between the page's two markers, and the chart beside it."""
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    notes = "".join(f"\n- {result.work.title}: {note}." for result in results for note in result.notes)
    listed = [result for result in results if result.error or not result.work.area]
    table, picture = "\n".join([HEADER, *map(line, listed)]), f"![The table's ratios]({CHART})"
    body = "\n\n".join(filter(None, [setting, areas(results), table, notes.strip(), picture]))
    page.write_text(f"{before}{START}\n{body}\n{END}{rest.partition(END)[2]}", encoding="utf-8")
    page.with_name(CHART).write_text(chart(listed), encoding="utf-8")
