"""A model's weights in torch's layout and under torch's names, for a torch model that is written already."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor

from .._formats.models import Model
from .source.building import Details, build, from_file
from .source.weights import Held

_STATISTICS = {"_mean": "running_mean", "_variance": "running_var"}
#: PReLU's and instance norm's names for what torch calls `weight`.
_WEIGHTS = ("_weight", "scale")


class Relaid(NamedTuple):
    tensors: dict[str, Tensor]
    transposed: list[str]
    renamed: list[str]
    #: The matrices that may or may not be a linear layer's. They are as Paddle had them.
    undecided: list[str]

    def report(self) -> str:
        lines = [
            f"Transposed {len(self.transposed)} linear weights, and renamed {len(self.renamed)} tensors."
        ]
        if self.undecided:
            lines.append(
                f"{len(self.undecided)} matrices are unchanged. Transpose each that is a linear layer's weight:"
            )
            lines += [f"  {ascii(key)[1:-1]} {list(self.tensors[key].shape)}" for key in self.undecided]
        return "\n".join(lines)


def _held_by_layers(model: Model, details: Details) -> dict[str, tuple[str, Held]]:
    """For each weight that the program uses as one of torch's layers would, that layer's name for it."""
    _, layers, _ = build(from_file(model, details))
    return {
        held.weight.name: (key, held)
        for layer in layers.owners.values()
        for key, held in layer.tensors.items()
    }


def _is_linear(key: str, name: str, tensors: Mapping[str, Tensor]) -> bool | None:
    """For a matrix, by the name that Paddle gave it and by its bias. None if those don't settle it."""
    stem, _, leaf = key.rpartition(".")
    (rows, columns), bias = tensors[key].shape, tensors.get(f"{stem}.bias" if stem else "bias")
    if leaf == "weight" and bias is not None and rows != columns and bias.shape in ((rows,), (columns,)):
        return bias.shape == (columns,)
    if re.fullmatch(r"(linear|fc)_\d+\.w_0", name):
        return True
    is_torchs = re.fullmatch(r"embedding_\d+\.w_0|(lstm|gru|simple_rnn)_cell_\d+\.w_[01]", name)
    return False if is_torchs or re.fullmatch(r"weight_(ih|hh)(_l\d+(_reverse)?)?", leaf) else None


def _statistic(key: str, name: str, tensors: Mapping[str, Tensor]) -> str | None:
    stem, dot, leaf = key.rpartition(".")
    if leaf in _STATISTICS and all(stem + dot + other in tensors for other in _STATISTICS):
        return _STATISTICS[leaf]
    found = re.fullmatch(r"(sync_)?batch_norm(\dd)?_\d+\.w_([12])", name)
    return found and ("running_mean" if found[3] == "1" else "running_var")


def in_torch_layout(
    tensors: Mapping[str, Tensor],
    names: Mapping[str, str],
    model: Model | None = None,
    details: Details | None = None,
) -> Relaid:
    """`names` has Paddle's own name for each key, where that is known. The program, if there is one, decides first."""
    known, done = _held_by_layers(model, details or {}) if model else {}, Relaid({}, [], [], [])
    saved = {str(item.get("structured_name")): name for name, item in (details or {}).items()}
    for key, value in tensors.items():
        name, (stem, dot, leaf) = str(saved.get(key) or names.get(key, key)), key.rpartition(".")
        role, held = known.get(name, ("", None))
        if held is not None and held.weight.shape == value.shape:
            is_linear: bool | None = held.is_transposed
            is_renamed = role.startswith("running_") or role == "weight" and leaf in _WEIGHTS
            new = role if is_renamed else None
            value = value if held.shape is None else value.reshape(held.shape)
        else:
            is_linear = value.ndim == 2 and value.is_floating_point() and _is_linear(key, name, tensors)
            is_slope = leaf == "_weight" and re.fullmatch(r"p_re_lu_\d+\.w_0|prelu_\d+\.w_0", name)
            is_scale = leaf == "scale" and re.fullmatch(r"instance_norm\dd_\d+\.w_0", name)
            new = "weight" if is_slope or is_scale else _statistic(key, name, tensors)
        if new:
            done.renamed.append(key)
            key = (
                stem + dot + new
                if dot or leaf in (*_STATISTICS, *_WEIGHTS)
                else f"{re.sub('_(mean|variance)$', '', key)}.{new}"
            )
            if key in tensors or key in done.tensors:
                raise ValueError(
                    f"{done.renamed[-1]!r} can't become {key!r}, since the model has that name too."
                )
        done.tensors[key] = value.T if is_linear else value
        (done.transposed if is_linear else done.undecided if is_linear is None else []).append(key)
    return done
