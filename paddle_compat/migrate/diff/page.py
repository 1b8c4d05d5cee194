"""A comparison as one HTML page, with no scripts and nothing to fetch."""

import math
from collections.abc import Sequence
from html import escape

from . import summary
from .comparison import COLUMNS, Check, Comparison

#: The bars' logarithmic scale, as powers of ten.
_LOW, _HIGH = -9, 0
_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _MARGIN = 900, 280, 64, 40, 12
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5b6575; --rule: #dde1e8; --paper: #fff; --card: #f5f7fa;
  --ours: #1f6feb; --theirs: #c76b00; --good: #1a7f37; --bad: #cf222e; --bar: #8fb4e8 }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --soft: #9aa4b2; --rule: #333b48; --paper: #12161d;
  --card: #1b212b; --ours: #58a6ff; --theirs: #f0a03c; --good: #3fb950; --bad: #ff7b72; --bar: #3d6399 } }
body { margin: 0 auto; padding: 24px 20px 60px; max-width: 980px; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 0 0 8px } h2 { font-size: 17px; margin: 32px 0 4px } p { margin: 6px 0 }
code, pre, tbody th { font: 13px/1.5 ui-monospace, monospace } pre { white-space: pre-wrap }
header { background: var(--card); border-left: 5px solid var(--good); padding: 16px 20px; border-radius: 4px }
header.bad { border-color: var(--bad) } .soft, small { color: var(--soft) }
table { border-collapse: collapse; width: 100%; table-layout: fixed } thead th:first-child { width: 37% }
th, td { text-align: left; padding: 3px 10px 3px 0; border-bottom: 1px solid var(--rule) }
thead th { position: sticky; top: 0; z-index: 1; background: var(--paper) }
tr.bad th, td.bad { color: var(--bad); font-weight: 700 } td.bad i { background: var(--bad) }
td div { display: flex; flex-wrap: wrap; align-items: center }
td b { width: 62px; font-weight: inherit; font-size: 13px }
td span { flex: 1 0 50px; height: 12px; position: relative; background: var(--card) }
td i { position: absolute; height: 100%; background: var(--bar) }
td span::after { content: ""; position: absolute; left: var(--limit); top: -3px; height: 18px;
  border-left: 1px solid var(--ink) }
svg { width: 100%; height: auto } svg text { fill: var(--soft); font-size: 12px } svg line { stroke: var(--rule) }
svg path { fill: none; stroke-linejoin: round; stroke-linecap: round }
.theirs { stroke: var(--theirs); color: var(--theirs); stroke-width: 5; opacity: .75 }
.ours { stroke: var(--ours); color: var(--ours); stroke-width: 2 }
"""


def _percent(error: float) -> float:
    power = math.log10(error) if error else _LOW
    return 100 * min(max((power - _LOW) / (_HIGH - _LOW), 0), 1)


def _cell(check: Check | None) -> str:
    if check is None:
        return "<td></td>"
    number = "differs" if math.isinf(check.error) else f"{check.error:.1e}" if check.error else "0"
    title = escape(summary.evidence(check)) if check.detail else ""
    bar = f'<span><i style="width:{_percent(check.error):.0f}%"></i></span>'
    return f'<td class="{"bad" * check.departs}" title="{title}"><div><b>{number}</b>{bar}</div></td>'


def _layers(comparison: Comparison) -> str:
    rows = []
    for number, (call, cells) in enumerate(comparison.by_layer().values()):
        departs = any(check.departs for check in cells.values())
        kind = f" <small>{escape(call.kind)}</small>" if str(call) != call.layer else ""
        rows.append(
            f'<tr id="layer-{number}" class="{"bad" * departs}">'
            f'<th title="{escape(str(call.made_at or call.line or ""))}">{escape(call.layer)}{kind}</th>'
            f"{''.join(_cell(cells.get(column)) for column in COLUMNS)}</tr>"
        )
    heads = "".join(f"<th>{name.capitalize()}</th>" for name in ("layer", *COLUMNS))
    return (
        "<h2>Error by layer</h2><p class=soft>The largest difference, as a share of the largest value. Bars run from "
        f"1e{_LOW} to 1 on a log scale, and the line is the tolerance. Hover over a bar for the values.</p>"
        f'<table style="--limit:{_percent(comparison.tolerance):.0f}%"><thead><tr>{heads}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table>"
    )


def _ticks(low: float, high: float, smallest: float = 0) -> list[float]:
    """About five round numbers between two others."""
    power = 10 ** math.floor(math.log10((high - low) / 5))
    size = max(next(power * n for n in (1, 2, 5, 10) if (high - low) / (power * n) <= 6), smallest)
    return [size * n for n in range(math.ceil(low / size), math.floor(high / size) + 1)]


def _chart(curves: dict[str, Sequence[float]]) -> str:
    values = [value for curve in curves.values() for value in curve if math.isfinite(value)] or [0]
    room = max(0.05 * (max(values) - min(values)), 1e-4 * max(map(abs, values)), 1e-12)
    low, high, steps = min(values) - room, max(values) + room, max(2, *map(len, curves.values()))

    def x(step: float) -> float:
        return round(_LEFT + (step - 1) / (steps - 1) * (_WIDTH - _LEFT - _MARGIN), 1)

    def y(value: float) -> float:
        return round(_MARGIN + (high - value) / (high - low) * (_HEIGHT - _BOTTOM - _MARGIN), 1)

    parts = [f'<text x="{(_LEFT + _WIDTH) / 2}" y="{_HEIGHT - 4}" text-anchor="middle">step</text>']
    for value in _ticks(low, high):
        parts.append(f'<line x1="{_LEFT}" x2="{_WIDTH - _MARGIN}" y1="{y(value)}" y2="{y(value)}"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(value) + 4}" text-anchor="end">{value:.5g}</text>')
    for step in _ticks(1, steps, smallest=1):
        parts.append(
            f'<text x="{x(step)}" y="{_HEIGHT - _BOTTOM + 18}" text-anchor="middle">{step:.0f}</text>'
        )
    for name, curve in curves.items():
        # A loss that isn't a number breaks the line. `h0` draws a point that has no neighbour.
        moves = (
            f"{'L' if i and math.isfinite(curve[i - 1]) else 'M'}{x(i + 1)} {y(value)}h0"
            for i, value in enumerate(curve)
            if math.isfinite(value)
        )
        parts.append(f'<path class="{name}" d="{"".join(moves)}"/>')
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Loss by step">{"".join(parts)}</svg>'
    )


def _losses(comparison: Comparison) -> str:
    if not comparison.their_losses:
        return ""
    return (
        f"<h2>Loss</h2><p class=soft>{escape(summary.losses(comparison))}</p>"
        f"<p><b class=theirs>━ Paddle {escape(comparison.version)}</b> &nbsp; <b class=ours>━ paddle_compat</b></p>"
        + _chart({"theirs": comparison.their_losses, "ours": comparison.our_losses})
    )


def as_html(comparison: Comparison) -> str:
    departures = comparison.departures()
    head = [f"<p class=soft>paddle-compat diff <code>{escape(comparison.script)}</code></p>"]
    head.append(f"<h1>{escape(summary.headline(comparison))}</h1>")
    for first in departures[:1]:
        row = list(comparison.by_layer()).index(first.culprit.layer)
        head.append(f'<p>{escape(summary.evidence(first))} <a href="#layer-{row}">Go to its row</a></p>')
        head += [f"<p>{word} <code>{escape(line)}</code></p>" for word, line in summary.places(first)]
    head += [f"<pre>{escape(comparison.crash)}</pre>"] * bool(comparison.crash)
    head += [f"<p class=soft>{escape(text)}</p>" for text in (summary.scope(comparison), *comparison.notes)]
    return (
        '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(comparison.script)} against Paddle</title><style>{_STYLE}</style>"
        f'<header class="{"bad" * bool(departures or comparison.crash)}">{"".join(head)}</header>'
        f"{_losses(comparison)}{_layers(comparison)}</html>\n"
    )
