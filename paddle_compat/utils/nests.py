"""Nested lists, tuples and dicts. A dict's items are visited in the order of their sorted keys."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

__all__ = [
    "assert_same_structure",
    "copy_mutable_vars",
    "flatten",
    "hold_mutable_vars",
    "is_sequence",
    "map_structure",
    "pack_sequence_as",
    "to_sequence",
]


def is_sequence(seq: Any) -> bool:
    return isinstance(seq, dict | Sequence) and not isinstance(seq, str)


def to_sequence(nest: Any) -> Any:
    return nest if is_sequence(nest) else [nest]


def _children(nest: Any) -> Sequence[Any]:
    return [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest


def flatten(nest: Any) -> list[Any]:
    return [leaf for child in _children(nest) for leaf in flatten(child)] if is_sequence(nest) else [nest]


def _filled(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(structure):
        return next(leaves)
    children = [_filled(child, leaves) for child in _children(structure)]
    if isinstance(structure, dict):
        by_key = dict(zip(sorted(structure), children))
        return type(structure)((key, by_key[key]) for key in structure)
    return type(structure)(*children) if hasattr(structure, "_fields") else type(structure)(children)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """The inverse of `flatten`."""
    if not is_sequence(flat_sequence):
        raise TypeError(f"flat_sequence must be a sequence, not {type(flat_sequence).__name__}.")
    if (count := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(f"The structure has {count} leaves, but flat_sequence has {len(flat_sequence)}.")
    return _filled(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in zip(*map(flatten, structure))])


def hold_mutable_vars(structure: Any) -> bool:
    return any(map(is_sequence, structure))


def copy_mutable_vars(structure: Any) -> Any:
    """New containers around the same leaves."""
    return map_structure(lambda leaf: leaf, structure)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    if is_sequence(nest1) != is_sequence(nest2) or len(flatten(nest1)) != len(flatten(nest2)):
        raise ValueError(f"The structures differ: {nest1!r} and {nest2!r}.")
    if not is_sequence(nest1):
        return
    if check_types and type(nest1) is not type(nest2):
        raise TypeError(f"The structures differ: a {type(nest1).__name__} and a {type(nest2).__name__}.")
    if check_types and isinstance(nest1, dict) and nest1.keys() != nest2.keys():
        raise ValueError(f"The keys differ: {list(nest1)} and {list(nest2)}.")
    for a, b in zip(_children(nest1), _children(nest2)):
        assert_same_structure(a, b, check_types)
