"""Decides whether a model's step here matches its step on Paddle."""

from typing import NamedTuple

import numpy as np

# Bounds on each tensor's relative L2 error. One ReLU that rounds to its other side moves a whole gradient.
TOLERANCES = {"prediction": 1e-3, "output": 1e-3, "gradient": 1e-2, "weight": 1e-3}


class Verdict(NamedTuple):
    stage: str  # not run, fails on Paddle, fails to build, builds, trains, matches
    detail: str = ""
    only_gradients: bool = False  # In float32, the outputs match and the gradients' values don't.


def scales(kind: str, want: dict[str, dict]) -> dict[str, float]:
    """What each error is relative to: the tensor's size on Paddle.

    A gradient that is zero in exact arithmetic, such as that of an attention key's bias, holds only rounding
    errors. So a gradient counts as at least 1e-3 of its layer's largest, and 1e-6 of the model's.
    """
    sizes = {name: max(float(np.linalg.norm(item["values"])), 1e-30) for name, item in want.items()}
    if kind != "gradient":
        return sizes
    layers: dict[str, float] = {}
    for name, size in sizes.items():
        layer = name.rpartition(".")[0]
        layers[layer] = max(layers.get(layer, 0.0), size)
    floor = 1e-6 * max(sizes.values(), default=0.0)
    return {name: max(size, 1e-3 * layers[name.rpartition(".")[0]], floor) for name, size in sizes.items()}


def compare(got: dict, want: dict) -> Verdict:
    worst = []
    for kind, expected in want.items():
        actual = dict(got[kind])
        if kind == "gradient":
            # A gradient of zeros and no gradient are the same step.
            expected = dict(expected)
            for one, other in ((actual, expected), (expected, actual)):
                for name in one.keys() - other.keys():
                    other[name] = one[name] | {"values": [0.0] * len(one[name]["values"]), "bad": 0}
        if odd := sorted(actual.keys() ^ expected.keys()):
            return Verdict(
                "trains", f"only {'we have' if odd[0] in actual else 'Paddle has'} {kind} {odd[0]}"
            )
        errors = {}
        for name, scale in scales(kind, expected).items():
            ours, theirs = actual[name], expected[name]
            for key, what in (("shape", "shape"), ("bad", "count of non-finite values")):
                if ours[key] != theirs[key]:
                    return Verdict("trains", f"{kind} {name} has {what} {ours[key]}, not {theirs[key]}")
            errors[name] = float(np.linalg.norm(np.subtract(ours["values"], theirs["values"]))) / scale
        if over := [name for name, error in errors.items() if not error <= TOLERANCES[kind]]:
            name = max(over, key=errors.__getitem__)
            count = f"{len(over)} of {len(errors)} are over"
            return Verdict(
                "trains", f"{kind} {name} is off by {errors[name]:.1e} ({count})", kind == "gradient"
            )
        worst.append(f"{kind} {max(errors.values(), default=0):.0e}")
    return Verdict("matches", ", ".join(worst))


def judge(ours: dict | None, paddle: dict | None) -> Verdict:
    if paddle and "error" in paddle:
        return Verdict("fails on Paddle", paddle["error"])
    if not (ours and paddle):
        return Verdict("not run")
    if "error" in ours:
        return Verdict("builds" if ours["built"] else "fails to build", ours["error"])
    if any(item["bad"] for item in paddle["record"]["gradient"].values()):
        return Verdict("fails on Paddle", "its gradients are not finite")
    return compare(ours["record"], paddle["record"])
