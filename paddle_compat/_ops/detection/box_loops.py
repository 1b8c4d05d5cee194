"""The kernels that compare boxes one after another. A box is 4 numbers, or a polygon's corners."""

import numpy as np

from ..native import Array, native

#: A box is compared with this many others at once, before the loop asks whether it can stop.
_STRIDE = 128


def room_for(boxes: Array) -> Array | None:
    """Where the kernels cut polygons. Each of a triangle's three sides at most doubles the corners."""
    return np.empty((4, 4 * boxes.shape[1], 2)) if boxes.shape[1] > 4 else None


@native
def _cut(points: Array, count: int, x0: float, y0: float, x1: float, y1: float, out: Array) -> int:
    """Writes the part of a polygon on the left of a line, and gives its count of corners."""
    size = 0
    for i in range(count):
        j = (i + 1) % count
        side = (x1 - x0) * (points[i, 1] - y0) - (y1 - y0) * (points[i, 0] - x0)
        next_side = (x1 - x0) * (points[j, 1] - y0) - (y1 - y0) * (points[j, 0] - x0)
        if side >= 0:
            out[size, 0], out[size, 1] = points[i, 0], points[i, 1]
            size += 1
        if side * next_side < 0:
            for axis in range(2):
                out[size, axis] = points[i, axis] + (points[j, axis] - points[i, axis]) * (
                    side / (side - next_side)
                )
            size += 1
    return size


@native
def _signed_area(points: Array, count: int) -> float:
    total = 0.0
    for i in range(count):
        j = (i + 1) % count
        total += points[i, 0] * points[j, 1] - points[i, 1] * points[j, 0]
    return total / 2


@native
def _polygon_overlap(boxes: Array, row: int, held: Array, column: int, room: Array) -> float:
    """The second polygon is cut into signed triangles, so neither needs to be convex."""
    count = boxes.shape[1] // 2
    a, b, part, spare = room[0], room[1], room[2], room[3]
    for axis in range(2):
        a_low, a_high, b_low, b_high = np.inf, -np.inf, np.inf, -np.inf
        for i in range(count):
            a[i, axis], b[i, axis] = boxes[row, 2 * i + axis], held[2 * i + axis, column]
            a_low, a_high = min(a_low, a[i, axis]), max(a_high, a[i, axis])
            b_low, b_high = min(b_low, b[i, axis]), max(b_high, b[i, axis])
        if a_low > b_high or b_low > a_high:
            return 0.0
    shared = 0.0
    for i in range(1, count - 1):
        turn = (b[i, 0] - b[0, 0]) * (b[i + 1, 1] - b[0, 1]) - (b[i, 1] - b[0, 1]) * (b[i + 1, 0] - b[0, 0])
        if turn != 0:
            p, q = (i, i + 1) if turn > 0 else (i + 1, i)
            size = _cut(a, count, b[0, 0], b[0, 1], b[p, 0], b[p, 1], part)
            size = _cut(part, size, b[p, 0], b[p, 1], b[q, 0], b[q, 1], spare)
            size = _cut(spare, size, b[q, 0], b[q, 1], b[0, 0], b[0, 1], part)
            shared += _signed_area(part, size) if turn > 0 else -_signed_area(part, size)
    union = abs(_signed_area(a, count)) + abs(_signed_area(b, count)) - abs(shared)
    return abs(shared) / union if shared else 0.0


@native
def _box_overlap(a: tuple[float, ...], b: tuple[float, ...], offset: float) -> float:
    """With any gap between them, boxes share nothing, whatever the offset."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = (width + offset) * (height + offset)
    both = (a[2] - a[0] + offset) * (a[3] - a[1] + offset) + (b[2] - b[0] + offset) * (b[3] - b[1] + offset)
    ratio = shared / (both - shared)
    return ratio if (width >= 0) & (height >= 0) & (shared > 0) else offset - offset


@native
def _overlap(boxes: Array, row: int, held: Array, k: int, offset: float, room: Array | None) -> float:
    """The intersection over union of a row of `boxes` and a column of `held`."""
    if room is None:
        box = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        return _box_overlap(box, (held[0, k], held[1, k], held[2, k], held[3, k]), offset)
    else:  # numba leaves out the branch that can't run.
        return _polygon_overlap(boxes, row, held, k, room)


@native
def _hold(boxes: Array, row: int, held: Array, column: int) -> None:
    for i in range(boxes.shape[1]):
        held[i, column] = boxes[row, i]


@native
def _first_columns(groups: Array) -> Array:
    """Where each group's boxes start, if they lie group by group. Groups are numbered from 0."""
    last = 0
    for group in groups:
        last = max(last, group)
    starts = np.zeros(last + 2, np.int64)
    for group in groups:
        starts[group + 1] += 1
    for group in range(last):
        starts[group + 1] += starts[group]
    return starts


@native
def greedy_choice(
    boxes: Array, groups: Array, settings: Array, limit: int, group_limit: int, room: Array | None
) -> Array:
    """See `survivors`. `settings` holds the threshold, the offset and eta, in the boxes' type."""
    count, offset, eta = len(boxes), settings[1], settings[2]
    held = np.empty((boxes.shape[1], count), boxes.dtype)
    starts = _first_columns(groups)
    sizes, seen = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int64)
    thresholds, kept, total = np.empty(len(starts), boxes.dtype), np.empty(count, np.int64), 0
    for row in range(count):
        if total == limit:
            break
        group = groups[row]
        if seen[group] == group_limit:
            continue
        if seen[group] == 0:
            thresholds[group] = settings[0]
        seen[group] += 1
        start, end, threshold, clashes = starts[group], starts[group] + sizes[group], thresholds[group], False
        while start < end and not clashes:
            stop = min(start + _STRIDE, end)
            for k in range(max(start, 0), stop):  # An index that can't be negative lets the loop use vectors.
                clashes |= _overlap(boxes, row, held, k, offset, room) > threshold
            start = stop
        if not clashes:
            _hold(boxes, row, held, end)
            kept[total] = row
            sizes[group] += 1
            total += 1
            if eta < 1 and threshold > 0.5:
                thresholds[group] = threshold * eta
    return kept[:total]


@native
def decays(
    boxes: Array, groups: Array, settings: Array, is_gaussian: bool, group_limit: int, room: Array | None
) -> Array:
    """See `_decays`. `settings` holds the offset, sigma and 1, in the boxes' type."""
    count, offset, sigma, one = len(boxes), settings[0], settings[1], settings[2]
    held = np.empty((boxes.shape[1], count), boxes.dtype)
    starts = _first_columns(groups)
    sizes, found = np.zeros(len(starts), np.int64), np.empty(count, boxes.dtype)
    worst, out = np.empty(count, boxes.dtype), np.empty(count, boxes.dtype)
    for row in range(count):
        group = groups[row]
        if sizes[group] == group_limit:
            out[row] = np.nan
            continue
        start, end = starts[group], starts[group] + sizes[group]
        for k in range(max(start, 0), end):
            found[k] = _overlap(boxes, row, held, k, offset, room)
        most, least = one - one, one - one if is_gaussian else one
        for k in range(max(start, 0), end):
            most = max(most, found[k])
            if is_gaussian:
                least = min(least, (worst[k] * worst[k] - found[k] * found[k]) * sigma)
            else:
                least = min(least, (one - found[k]) / (one - worst[k]))
        worst[end], out[row] = most, np.exp(least) if is_gaussian else least
        _hold(boxes, row, held, end)
        sizes[group] += 1
    return out


@native
def merge_runs(boxes: Array, scores: Array, settings: Array, room: Array | None) -> None:
    """Folds each box into the one before it where they overlap: a mean weighed by the scores, which add up.

    `settings` holds the threshold and the offset.
    """
    held, last = np.empty((boxes.shape[1], 1), boxes.dtype), 0
    for row in range(1, len(boxes)):
        _hold(boxes, last, held, 0)
        if _overlap(boxes, row, held, 0, settings[1], room) > settings[0]:
            total = scores[row] + scores[last]
            for i in range(boxes.shape[1]):
                boxes[last, i] = (boxes[row, i] * scores[row] + boxes[last, i] * scores[last]) / total
            scores[last], scores[row] = total, -np.inf
        else:
            last = row


@native
def deal(rois: Array, lengths: Array, settings: Array, sizes: Array, out: Array, places: Array) -> None:
    """Sorts float32 boxes by pyramid level. `sizes` gets each level's count for each image, and starts as zeros.

    `settings` holds the offset, and a reference's scale and level, and the lowest level.
    """
    levels, starts, row = np.empty(len(rois), np.int64), np.zeros(len(sizes) + 1, np.int64), 0
    for image in range(len(lengths)):
        for _ in range(lengths[image]):
            width, height = rois[row, 2] - rois[row, 0], rois[row, 3] - rois[row, 1]
            area = (width + settings[0]) * (height + settings[0]) * np.float32(width >= 0 and height >= 0)
            level = (
                np.floor(np.log2(np.sqrt(area) / settings[1] + np.float32(1e-6)) + settings[2]) - settings[3]
            )
            levels[row] = int(min(level, len(sizes) - 1)) if level > 0 else 0
            sizes[levels[row], image] += 1
            starts[levels[row] + 1] += 1
            row += 1
    for i in range(len(sizes)):
        starts[i + 1] += starts[i]
    for row in range(len(rois)):
        places[row, 0] = place = starts[levels[row]]
        starts[levels[row]] += 1
        for i in range(4):
            out[place, i] = rois[row, i]
