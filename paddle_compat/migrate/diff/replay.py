"""Our side: compares each value with the real Paddle's record, and then goes on from Paddle's value.

So a departure is the layer's own. It hasn't grown from rounding, or from a fault further up.
"""

import math
import os
import sys
from typing import Any

import numpy as np
import torch

from ..._core.arrays import from_numpy
from .watch.tape import FORWARD, UPDATE, Call, Spot, Tape, read_index

#: An element's gradient counts as the same on both sides within this share of it.
_SAME_GRADIENT = 1e-5


class Replaying(Tape):
    def __init__(self, folder: str, steps: int, last_step: int) -> None:
        super().__init__(folder, steps, last_step)
        self.index = read_index(folder)
        self.checks: list[dict[str, Any]] = []
        self.calls: set[str] = set()
        #: By layer and name: each weight before the latest update, and where the sides' gradients have differed.
        self.weights: dict[tuple[str, str], np.ndarray] = {}
        self.unsure: dict[tuple[str, str], np.ndarray] = {}
        #: By step, run and call: the sum of the sizes of a gradient that the call's own gradients add up.
        self.totals: dict[tuple[int, int, str], float] = {}

    def is_full(self) -> bool:
        return self.index["is_full"] and self.rounds >= self.index["rounds"]

    def share(self, key: str, value: Any) -> np.ndarray | None:
        name = self.index["files"].get(key)
        theirs = np.load(os.path.join(self.folder, name)) if name else None
        # A weight or a draw of another shape is a difference, which the layers' comparison is to show.
        fits = theirs is not None and (key.startswith(("batch", "feed")) or theirs.size == value.size)
        return theirs if fits else None

    def overwrite(self, tensor: Any, value: np.ndarray) -> None:
        held = tensor._t.data
        new = from_numpy(value, copy=True).to(held.device, held.dtype)
        if new.numel() != held.numel() or (new.shape != held.shape and min(new.ndim, held.ndim) > 1):
            tensor._t.data = new
        elif not held.is_sparse and not torch.equal(held, new := new.reshape(held.shape)):
            if any(stride == 0 and size > 1 for stride, size in zip(held.stride(), held.shape)):
                tensor._t.data = new
            else:
                held.copy_(new)

    def see_call(self, call: Call) -> None:
        self.calls.add(call.key)
        if call.key not in self.index["calls"] and not self.index["is_full"]:
            call.entered = self.tick()
            self._note(Spot(call, "call", "", False, self.step, FORWARD), math.inf, 1, 0, "is made only here")

    def see(self, spot: Spot, value: np.ndarray | None, rounding: float = 0.0) -> np.ndarray | None:
        if spot.is_gradient and value is not None and spot.role != "parameter":
            self._add_total(spot, spot.call if spot.role == "output" else spot.call.parent, value)
        if spot.key not in self.index["files"]:
            return None
        name = self.index["files"][spot.key]
        theirs = np.load(os.path.join(self.folder, name)) if name else None
        if value is None or theirs is None:
            present = theirs if value is None else value
            if present is not None and (size := _largest(present)):
                side = "on Paddle" if value is None else "here"
                self._note(spot, size, size, rounding, f"exists only {side}")
            return None
        if (value.shape, value.dtype) != (theirs.shape, theirs.dtype) and not spot.is_gradient:
            mismatch = (
                f"is {value.dtype}{list(value.shape)} here and {theirs.dtype}{list(theirs.shape)} on Paddle"
            )
            self._note(spot, math.inf, 1, rounding, mismatch)
            return None
        if value.size != theirs.size:  # The forward pass has shown it.
            return None
        value = value.reshape(theirs.shape)
        if spot.phase == UPDATE:
            self._see_update(spot, value, theirs, rounding)
            return theirs
        gaps = _gaps(value, theirs)
        if spot.role == "parameter" and spot.run:
            where = spot.call.layer, spot.label
            self.unsure[where] = self.unsure.get(where, False) | (gaps > _SAME_GRADIENT * np.abs(theirs))
        self._note(spot, gaps.max(initial=0), _largest(theirs), rounding, _worst(gaps, value, theirs))
        self.checks[-1]["size"] = value.size
        return theirs

    def _add_total(self, spot: Spot, call: Call | None, gradient: np.ndarray) -> None:
        sizes, where = np.abs(_wide(gradient)), (spot.step, spot.run, call.key if call else "")
        total = float(sizes.sum(where=np.isfinite(sizes), dtype="float64"))
        self.totals[where] = max(self.totals.get(where, 0), total)

    def _see_update(self, spot: Spot, value: np.ndarray, theirs: np.ndarray, rounding: float) -> None:
        """An update is far smaller than its weight, so it is measured by itself, less the weight's rounding."""
        where = spot.call.layer, spot.label
        before, self.weights[where] = self.weights.get(where), theirs
        if before is None or before.shape != theirs.shape:
            return
        gaps, scale = _gaps(value, theirs), _largest(theirs)
        if spot.role == "parameter" and theirs.dtype.kind == "f":
            noise = (
                4
                * max(rounding, float(np.finfo(theirs.dtype).eps))
                * np.maximum(np.abs(before), np.abs(theirs))
            )
            # Adam turns a gradient that is only rounding into a full step, in either direction.
            gaps = np.where(
                self.unsure.get(where, False), 0, np.maximum(gaps - np.where(np.isfinite(noise), noise, 0), 0)
            )
            scale = _largest(theirs - before)
        self._note(spot, gaps.max(initial=0), scale, rounding, _worst(gaps, value, theirs))

    def _note(self, spot: Spot, gap: float, scale: float, rounding: float, detail: str) -> None:
        call = spot.call
        position = call.left if spot.role == "output" else call.entered
        self.checks.append(
            {
                "order": (spot.step, spot.run, spot.phase, position if spot.phase <= FORWARD else -position),
                "call": call.described(),
                "parent": call.parent and call.parent.described(),
                "role": spot.role,
                "label": spot.label,
                "is_gradient": spot.is_gradient,
                "gap": float(gap),
                "scale": float(scale),
                "rounding": rounding,
                "detail": detail,
            }
        )

    def result(self) -> dict[str, Any]:
        for item in self.checks:
            total = self.totals.get((*item["order"][:2], item["call"]["key"]), 0)
            item["terms"] = total / item["size"] if item["is_gradient"] and item.get("size") else 0
        return {"checks": self.checks, "calls": sorted(self.calls)}


def _wide(array: np.ndarray) -> np.ndarray:
    return np.asarray(array, np.promote_types(array.dtype, np.float32))


def _gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Infinite where only one side is NaN or infinite."""
    ours, theirs = _wide(ours), _wide(theirs)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(ours - theirs)
    if np.isfinite(gaps.max(initial=0)):
        return gaps
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(same, 0, np.where(np.isnan(gaps), np.inf, gaps))


def _largest(array: np.ndarray) -> float:
    sizes = np.abs(_wide(array))
    largest = float(sizes.max(initial=0))
    return largest if math.isfinite(largest) else float(np.max(sizes, initial=0, where=np.isfinite(sizes)))


def _worst(gaps: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> str:
    if not gaps.any():
        return ""
    index = np.unravel_index(gaps.argmax(), gaps.shape)
    place = f" at {list(map(int, index))}" if gaps.size > 1 else ""
    return f"is {ours[index].item():.7g} here and {theirs[index].item():.7g} on Paddle{place}"


def main(folder: str, steps: str, last_step: str, result_file: str, *command: str) -> None:
    from .watch.script import watch

    del sys.path[0]  # It was there to import this package from.
    watch(Replaying(folder, int(steps), int(last_step)), list(command), result_file)
