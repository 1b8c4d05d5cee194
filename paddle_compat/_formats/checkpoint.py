"""The layout of `.pdparams` and `.pdopt`: a pickled dict of arrays, with the largest ones in parts."""

from typing import Any

import numpy as np

from .files import Location, Source, writing
from .pickles import read_pickle, write_pickle

#: Maps each key of a dygraph state dict to its tensor's name.
NAME_TABLE = "StructuredToParameterName@@"
_PARTS_TABLE = "UnpackBigParamInfor@@"
#: Protocols 2 and 3 can't hold an object of 4 GB, so Paddle splits arrays larger than this.
PART_BYTES = 2**30 - 1


def write_arrays(location: Location, arrays: dict[str, Any], protocol: int = 4) -> None:
    with writing(location) as file:
        write_pickle(file, _split(arrays) if protocol in (2, 3) else arrays, protocol)


def read_checkpoint(source: Source, trusted: bool = False) -> Any:
    """The file's object, with split arrays joined again. A name table stays in it."""
    content = read_pickle(source, trusted)
    if isinstance(content, dict):
        try:
            for key, entry in content.pop(_PARTS_TABLE, {}).items():
                content[key] = _joined(content, entry["slices"]).reshape(entry["OriginShape"])
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise source.error(f"is damaged: a split array can't be joined ({error!r})") from error
    return content


def _split(arrays: dict[str, Any]) -> dict[str, Any]:
    result, table = dict(arrays), {}
    for key, value in arrays.items():
        if isinstance(value, np.ndarray) and value.nbytes > PART_BYTES:
            flat, step = result.pop(key).reshape(-1), PART_BYTES // value.itemsize
            parts = {f"{key}@@.{i}": flat[at : at + step] for i, at in enumerate(range(0, flat.size, step))}
            table[key] = {"OriginShape": value.shape, "slices": list(parts)}
            result |= parts
    return result | {_PARTS_TABLE: table} if table else result


def _joined(content: dict[str, Any], names: list[str]) -> np.ndarray:
    """Each part is freed as soon as it is copied."""
    whole, at = np.empty(sum(content[name].size for name in names), content[names[0]].dtype), 0
    for name in names:
        size = content[name].size
        whole[at : at + size] = content.pop(name)
        at += size
    return whole
