"""Collectives of Python objects, which travel pickled. They run at once, in either mode."""

from typing import Any

import torch.distributed as dist

from .group import Group, joined

__all__ = [
    "all_gather_object",
    "broadcast_object_list",
    "recv_object_list",
    "scatter_object_list",
    "send_object_list",
]


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Appends each rank's object to the list."""
    if group := joined(group):
        found = [obj] * group.nranks
        if group.nranks > 1:
            dist.all_gather_object(found, obj, group.process_group)
        object_list.extend(found)


def gathered(value: Any, group: Group | None = None) -> list[Any]:
    all_gather_object(found := list[Any](), value, group)
    return found


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group | None = None,
    dst_in_group: int | None = None,
) -> None:
    if group := joined(group):
        dist.send_object_list([list(object_list)], dst, group.process_group, group_dst=dst_in_group)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group | None = None,
    src_in_group: int | None = None,
) -> None:
    if group := joined(group):
        dist.recv_object_list(message := list[Any]([None]), src, group.process_group, group_src=src_in_group)
        object_list[:] = message[0]


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    if (group := joined(group)) and group.nranks > 1:
        message = [object_list if group._index_of(src, "src") == group.rank else None]
        dist.broadcast_object_list(message, src, group.process_group)
        object_list[:] = message[0] or ()


def scatter_object_list(
    out_object_list: list[Any],
    in_object_list: list[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
) -> None:
    """Leaves this rank's object alone in `out_object_list`."""
    if group := joined(group):
        given = list(in_object_list or ()) if group._index_of(src, "src") == group.rank else None
        if given is not None and len(given) != group.nranks:
            raise ValueError(
                f"in_object_list needs an object for each of {group.nranks} ranks, not {len(given)}."
            )
        found = (given or [None])[:1]
        if group.nranks > 1:
            dist.scatter_object_list(found, given, src, group.process_group)
        out_object_list[:] = found
