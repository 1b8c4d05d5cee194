"""Counts of Triton launches, which tell a caller whether the kernels really ran."""

_counts = {"forward": 0, "backward_dx": 0, "backward_dw": 0}


def record_launch(kernel: str) -> None:
    _counts[kernel] += 1


def launch_counts() -> dict[str, int]:
    """How often this process has launched each Triton kernel, as a snapshot."""
    return dict(_counts)
