"""From the two sides' results to errors by layer, and to the code that a departure is laid to."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._core.errors import UserLine
from .watch.tape import BACKWARD, FORWARD, UPDATE

#: A value that should be 0, such as the gradient of a bias before a normalization, is all rounding. So an error is
#: never measured against less than these shares of the layer's input, largest gradient or largest buffer.
_INPUT_FLOOR, _GRADIENT_FLOOR, _BUFFER_FLOOR = 1e-3, 1e-1, 1e-2
#: A gradient is a sum, whose rounding grows with its terms even where they cancel. This share of their sizes is
#: a floor too.
_TERMS_FLOOR = 0.3
#: 16-bit values may differ by this many times their precision.
_ROUNDINGS = 4
COLUMNS = ("output", "gradient", "update")


class LayerCall(NamedTuple):
    layer: str
    kind: str
    line: UserLine | None
    made_at: UserLine | None

    @classmethod
    def of(cls, fields: dict[str, Any] | None) -> "LayerCall":
        if fields is None:
            return SCRIPT
        line, made_at = (
            UserLine(*fields[name]) if fields.get(name) else None for name in ("line", "made_at")
        )
        return cls(fields["layer"], fields["kind"], line, made_at)

    def __str__(self) -> str:
        return (
            self.layer
            if self.layer.startswith(self.kind) and "." not in self.layer
            else f"{self.layer} ({self.kind})"
        )


#: Stands for the code that is in no layer.
SCRIPT = LayerCall("the script's own code", "", None, None)


@dataclass(frozen=True)
class Check:
    #: The step, the run, the phase and the position in it.
    order: tuple[int, int, int, float]
    call: LayerCall
    parent: LayerCall
    role: str
    label: str
    is_gradient: bool
    error: float
    departs: bool
    detail: str

    @property
    def step(self) -> int:
        return self.order[0] + (self.order[2] != UPDATE)

    @property
    def column(self) -> str:
        return "update" if self.order[2] == UPDATE else "gradient" if self.is_gradient else "output"

    @property
    def is_incoming(self) -> bool:
        """The value is handed to the layer, so it was computed by the code around it."""
        return self.role in ("call", "loss", "output" if self.order[2] == BACKWARD else "input")

    @property
    def culprit(self) -> LayerCall:
        return self.parent if self.is_incoming else self.call

    @property
    def subject(self) -> str:
        label = f" {self.label}" if self.label not in ("", "0") else ""
        if self.role in ("call", "loss"):
            return "the loss" if self.role == "loss" else f"a call to {self.call}"
        value = f"the {self.role}{label} of {self.call}" if self.is_incoming else f"its {self.role}{label}"
        if self.order[2] == UPDATE:
            return f"{value}, after the {'optimizer ran' if self.role == 'parameter' else 'step'},"
        return f"the gradient of {value}" if self.is_gradient else value


@dataclass
class Comparison:
    script: str
    #: The real Paddle's version, and our level.
    version: str
    level: str
    tolerance: float
    checks: list[Check]
    their_losses: list[float]
    our_losses: list[float]
    #: How the script failed here, if it did.
    crash: str = ""
    notes: list[str] = field(default_factory=list)

    def departures(self) -> list[Check]:
        """The first for each layer, in the order that they were computed."""
        first: dict[str, Check] = {}
        for check in self.checks:
            if check.departs:
                first.setdefault(check.culprit.layer, check)
        return list(first.values())

    def by_layer(self) -> dict[str, tuple[LayerCall, dict[str, Check]]]:
        """The worst check in each column, with layers in the order of their first calls."""
        rows: dict[str, tuple[LayerCall, dict[str, Check]]] = {}
        for check in (check for check in self.checks if check.role == "input" and not check.is_gradient):
            rows.setdefault(check.call.layer, (check.call, {}))
        for check in self.checks:
            cells = rows.setdefault(check.culprit.layer, (check.culprit, {}))[1]
            worst = cells.setdefault(check.column, check)
            if (check.departs, check.error) > (worst.departs, worst.error):
                cells[check.column] = check
        return {layer: row for layer, row in rows.items() if row[1]}

    def loss_gaps(self) -> list[float]:
        """For each step, as a share of Paddle's loss."""
        pairs = zip(self.our_losses, self.their_losses)
        return [0.0 if repr(a) == repr(b) else _ratio(abs(a - b), abs(b)) for a, b in pairs]


def _ratio(gap: float, scale: float) -> float:
    return 0.0 if gap == 0 else gap / scale if scale and math.isfinite(gap) else math.inf


def read_checks(theirs: dict[str, Any], ours: dict[str, Any], tolerance: float) -> list[Check]:
    floors: dict[tuple[Any, ...], float] = {}

    def group(item: dict[str, Any]) -> tuple[Any, ...]:
        return *item["order"][:3], item["call"]["key"]

    largest_buffers: dict[tuple[Any, ...], float] = {}
    coarsest: dict[int, float] = {}
    for item in ours["checks"]:
        step = item["order"][0]
        coarsest[step] = max(coarsest.get(step, 0), item["rounding"])
        if item["is_gradient"]:
            floors[group(item)] = max(floors.get(group(item), 0), _GRADIENT_FLOOR * item["scale"])
        elif item["role"] == "input":
            floors[group(item)] = min(floors.get(group(item), math.inf), _INPUT_FLOOR * item["scale"])
        elif item["role"] == "buffer":  # A running mean of centred values is rounding beside its variance.
            largest_buffers[group(item)] = max(largest_buffers.get(group(item), 0), item["scale"])
    checks = []
    for item in ours["checks"]:
        floor = max(floors.get(group(item), 0), _TERMS_FLOOR * item["terms"])
        if item["role"] == "buffer":
            floor = _BUFFER_FLOOR * largest_buffers[group(item)]
        error = _ratio(item["gap"], max(item["scale"], floor))
        # Under AMP a float32 value may have been computed in 16 bits.
        departs = error > max(tolerance, _ROUNDINGS * coarsest[item["order"][0]])
        call, parent = LayerCall.of(item["call"]), LayerCall.of(item["parent"])
        fields = item["role"], item["label"], item["is_gradient"]
        checks.append(Check(tuple(item["order"]), call, parent, *fields, error, departs, item["detail"]))
    made = set(ours["calls"])
    for key, (called, caller, step) in theirs["calls"].items():
        if key not in made and not ours["error"]:
            call, parent = LayerCall.of(called), LayerCall.of(caller)
            order = (step, 0, FORWARD, math.inf)
            checks.append(
                Check(order, call, parent, "call", "", False, math.inf, True, "is made only on Paddle")
            )
    return sorted(checks, key=lambda check: check.order)
