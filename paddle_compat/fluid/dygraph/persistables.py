"""Checkpoints as 1.5 saved them: a folder with a file for each parameter, found again by the parameter's name."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._core.tensor import Tensor, wrap
from ..._formats.files import reading, writing
from ..._formats.parameters import write_separate
from ..._formats.tensor_stream import read_tensor
from ...nn import Layer
from .learning_rate_scheduler import LearningRateDecay

__all__ = ["load_persistables", "save_persistables"]

_SCHEDULES = "optimizers"


def _names_in_1_5(root: Layer) -> dict[str, str]:
    """From each layer's full name to the one that 1.5 gave it, which also held its class and those above it."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for layer in root.sublayers(include_self=True):
        kind = type(layer).__name__
        scope = layer.full_name().rpartition("_")[0].removesuffix(f"/{kind}")
        stem = f"{names.get(scope, scope)}/{kind}"
        names[layer.full_name()] = f"{stem}_{counts[stem]}"
        counts[stem] += 1
    return names


class ValuesByName(dict[str, Tensor]):
    """`Layer.load_dict` leaves the loading to this."""

    def _load_into(self, root: Layer) -> tuple[list[str], list[str]]:
        names = _names_in_1_5(root)

        def load(layer: Layer) -> None:
            for parameter in layer.parameters(include_sublayers=False):
                owner = next((name for name in names if parameter.name.startswith(f"{name}.")), "")
                first = names.get(owner, "") + parameter.name.removeprefix(owner)
                value = self.get(parameter.name, self.get(first))
                if value is None:
                    raise RuntimeError(f"The checkpoint has no parameter {first!r}.")
                parameter.set_value(value)

        for layer in root.sublayers(include_self=True):
            load(layer)
            if layer._unbuilt:
                layer._when_built = load
        return [], []


def save_persistables(
    model_dict: Mapping[str, Tensor], dirname: str = "save_dir", optimizers: Any = None
) -> None:
    """Of an optimizer, only the position in its schedule is saved."""
    write_separate(dirname, {value.name: value._t.detach() for value in model_dict.values()})
    for optimizer in optimizers if isinstance(optimizers, list | tuple) else filter(None, [optimizers]):
        if isinstance(optimizer._learning_rate, LearningRateDecay):
            with writing(Path(dirname, _SCHEDULES, f"{optimizer._schedule_key()}.json")) as file:
                file.write(json.dumps({"step_num": int(optimizer._learning_rate.step_num)}).encode())
        else:
            warnings.warn("An optimizer without a schedule has nothing to save.", stacklevel=2)


def load_persistables(dirname: str = "save_dir") -> tuple[ValuesByName, dict[str, Any]]:
    """What to give to a layer's `load_dict`, and to an optimizer's `load`."""
    folder, values = Path(dirname), ValuesByName()
    if not folder.is_dir():
        raise FileNotFoundError(f"There is no folder {str(dirname)!r}.")
    for path in sorted(folder.rglob("[!.]*")):
        if path.is_file() and path.parent != folder / _SCHEDULES:
            with reading(path) as source:
                values[path.relative_to(folder).as_posix()] = wrap(read_tensor(source))
    return values, {path.stem: json.loads(path.read_bytes()) for path in folder.glob(f"{_SCHEDULES}/*.json")}
