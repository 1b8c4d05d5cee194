"""A comparison in words."""

from ..terminal import counted
from .comparison import SCRIPT, Check, Comparison

#: How many layers are listed after the first.
_OTHERS = 5


def headline(comparison: Comparison) -> str:
    if departures := comparison.departures():
        first = departures[0]
        return f"First departure: the {first.column} of {first.culprit}, in step {first.step}"
    return "The script failed here, and not on Paddle" if comparison.crash else "No layer departs from Paddle"


def evidence(check: Check) -> str:
    size = (
        f" (error {check.error:.2g})" if check.error < float("inf") and check.detail.startswith("is ") else ""
    )
    return f"{check.subject[0].upper()}{check.subject[1:]} {check.detail}{size}."


def places(check: Check) -> list[tuple[str, str]]:
    """The user's lines that lead to a departure, each with what happens there."""
    lines = [("Called at", check.call.line), ("Made at", check.call.made_at)]
    if check.column == "update":
        lines = [("Made at", check.call.made_at or check.call.line)]
    elif check.is_incoming:
        lines = [("After" if check.column == "gradient" else "Before", check.call.line)]
    return [(word, str(line)) for word, line in lines if word and line]


def scope(comparison: Comparison) -> str:
    if not comparison.checks:
        return ""
    layers = comparison.by_layer().keys() - {SCRIPT.layer}
    worst = max((check.error for check in comparison.checks if check.error < float("inf")), default=0)
    steps = len({check.step for check in comparison.checks if check.is_gradient})
    return (
        f"Compared {counted(len(comparison.checks), 'value')} of {counted(len(layers), 'layer')}"
        + (f" in {counted(steps, 'step')}" if steps else "")
        + f", as {comparison.level} against Paddle {comparison.version}."
        + f" The largest error is {worst:.2g}, and the tolerance {comparison.tolerance:g}."
    )


def losses(comparison: Comparison) -> str:
    gaps = comparison.loss_gaps()
    if not gaps:
        return ""
    return (
        f"Left to run by itself, the loss at step {len(gaps)} is {comparison.our_losses[len(gaps) - 1]:.6g} here and "
        f"{comparison.their_losses[len(gaps) - 1]:.6g} on Paddle. The widest relative gap is {max(gaps):.2g}, "
        f"at step {gaps.index(max(gaps)) + 1}."
    )


def as_lines(comparison: Comparison) -> list[str]:
    lines, departures = [headline(comparison) + "."], comparison.departures()
    if departures:
        lines += [
            f"  {evidence(departures[0])}",
            *(f"  {word} {line}" for word, line in places(departures[0])),
        ]
    if others := departures[1:]:
        lines += ["Later departures:"]
        lines += [
            f"  the {c.column} of {c.culprit}, in step {c.step}: error {c.error:.2g}"
            for c in others[:_OTHERS]
        ]
        lines += [f"  and {len(others) - _OTHERS} more"] * (len(others) > _OTHERS)
    if comparison.crash:
        lines += ["Then the script failed here:"] * bool(departures) + comparison.crash.splitlines()
    return [*lines, *filter(None, (scope(comparison), losses(comparison))), *comparison.notes]
