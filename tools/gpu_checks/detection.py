"""NMS that stays on the device, against the loop on the host."""

import os
import time
from collections.abc import Iterator
from unittest import mock

import torch

from paddle_compat._ops import find_op
from paddle_compat._ops.detection import suppression

from .machine import Machine


def nms_on_device(machine: Machine) -> Iterator[str]:
    generator, count = torch.Generator().manual_seed(0), 40 if machine.dry_run else 3000
    corners, sizes = torch.rand(2, 1, count, 2, generator=generator)
    boxes = torch.cat([corners, corners + sizes / 4], -1).to(machine.device)
    scores = (torch.rand(1, 20, count, generator=generator) ** 20).to(machine.device)
    limits = {"score_threshold": 0.05, "nms_top_k": 400, "keep_top_k": 100}
    works = {
        "nms": lambda: find_op("nms").fn(boxes[0], iou_threshold=0.5),
        "multiclass_nms": lambda: find_op("multiclass_nms3").fn(boxes, scores, None, **limits)[0],
        "matrix_nms": lambda: find_op("matrix_nms").fn(boxes, scores, **limits)[0],
    }
    # A CPU's boxes take the device's route only where numba is missing.
    on_device = mock.patch.dict(os.environ, {suppression.ON_DEVICE: "1"})
    routes = mock.patch.object(suppression, "has_numba", lambda: False) if machine.dry_run else on_device
    for name, work in works.items():
        results, times = [], []
        for route in mock.patch.dict(os.environ, {suppression.ON_DEVICE: "0"}), routes:
            with route:
                work().cpu()
                start = time.perf_counter()
                results.append(work().cpu())
                times.append((time.perf_counter() - start) * 1e3)
        torch.testing.assert_close(*results)
        yield f"{name}: the same boxes, in {times[0]:.2f} ms on the host and {times[1]:.2f} ms on the device"
