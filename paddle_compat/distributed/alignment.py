"""Paddle's debugging mode in which a mesh repeats a hand-split job's numbers bit for bit. We have none."""


def in_auto_parallel_align_mode() -> bool:
    return False
