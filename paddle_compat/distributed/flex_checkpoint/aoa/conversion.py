"""Following the statements from a checkpoint's tensors to a model's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from ...._core.checks import require
from ...._core.dtype import torch_dtype
from ..dcp.parts import Whole
from .lexer import tokenize
from .macros import macro_registry
from .statements import Statement, parse, plain, with_ids

#: An optimizer's state follows the statements of its parameter.
_STATE = re.compile(r"(.*?)(\.(?:w|moment[12]|beta[12]_pow_acc)_0)?", re.DOTALL)


def _split_key(key: str) -> tuple[str, str]:
    found = _STATE.fullmatch(key)
    assert found
    return found[1], found[2] or ""


@dataclass(eq=False)
class _Value:
    """A source, by its name, or a function of other values."""

    name: str
    function: Callable[..., torch.Tensor] | None = None
    inputs: tuple["_Value", ...] = ()
    is_used: bool = False


def _piece(x: torch.Tensor, *, name: str, axis: int, index: int, count: int) -> torch.Tensor:
    require(
        x.shape[axis] % count == 0,
        f"Axis {axis} of {name}, of shape {list(x.shape)}, has no {count} equal parts.",
    )
    return x.tensor_split(count, axis)[index]


def _permuted(x: torch.Tensor, *, order: list[int]) -> torch.Tensor:
    return x.permute(order or list(reversed(range(x.ndim))))


class Conversion:
    """`targets` gives, for each tensor that a model wants, how many ranks share it."""

    def __init__(
        self,
        config: Mapping[str, Any],
        sources: Mapping[str, Whole],
        targets: Mapping[str, int] | None = None,
    ) -> None:
        self._sources, self.aoa_config_reverse = sources, bool(config.get("aoa_config_reverse"))
        self._source_splits = {_split_key(k)[0]: v.split for k, v in sources.items() if "_pow_acc_" not in k}
        self._target_splits = {
            _split_key(k)[0]: v for k, v in (targets or {}).items() if "_pow_acc_" not in k
        }
        self._values = {name: _Value(name) for name in self._source_splits}
        #: The targets that are to keep their values.
        self._kept: set[str] = set()
        #: A name that each name is made from, and one that is made from it.
        self._before: dict[str, str] = {}
        self._after: dict[str, str] = {}
        for step in self._steps(config.get("aoa_statements", [])):
            self._apply(step)

    def _steps(self, texts: list[str]) -> list[Statement]:
        reverse, sides = self.aoa_config_reverse, (self._source_splits, self._target_splits)
        texts = [each for text in texts for each in with_ids(text, self._source_splits, reverse)]
        for macro in macro_registry.in_order():
            made = (macro(tokenize(text), text, self) for text in texts)
            texts = [text for some in made for text in ([some] if isinstance(some, str) else some)]
        statements = [parse(text, *(sides[::-1] if reverse else sides)) for text in texts]
        for left, right, _ in statements:
            inputs, outputs = ([name.removesuffix("^T") for name in side] for side in (left, right))
            inputs, outputs = (outputs, inputs) if reverse else (inputs, outputs)
            self._before |= dict.fromkeys({*outputs} - {*inputs}, inputs[0])
            self._after |= dict.fromkeys({*inputs} - {*outputs}, outputs[0])
        splits = [self.get_src_state_shard_num, self.get_dst_state_shard_num][:: -1 if reverse else 1]
        steps = [step for s in statements for step in plain(s, splits[0](s.left[0]), splits[1](s.right[0]))]
        return [Statement(right, left, options) for left, right, options in steps[::-1]] if reverse else steps

    def _split_of(self, name: str, splits: Mapping[str, int], chain: Mapping[str, str]) -> int:
        name, seen = name.removesuffix("^T"), set()
        while name not in splits and name in chain and name not in seen:
            seen.add(name)
            name = chain[name]
        return splits.get(name, 1)

    def get_src_state_shard_num(self, name: str) -> int:
        return self._split_of(name, self._source_splits, self._before)

    def get_dst_state_shard_num(self, name: str) -> int:
        return self._split_of(name, self._target_splits, self._after)

    def _take(self, name: str) -> _Value:
        if name not in self._values:
            raise ValueError(f"A statement of aoa_config reads {name}, which the checkpoint lacks.")
        self._values[name].is_used = True
        return self._values[name]

    def _apply(self, step: Statement) -> None:
        left, right, options = step
        if left == ["_"]:
            self._kept.update(right)
        elif right == ["_"]:
            self._values.get(left[0], _Value("")).is_used = True
        else:
            inputs = tuple(map(self._take, left))
            for index, name in enumerate(right):
                self._values[name] = _Value(name, self._function(step, index), inputs)

    def _function(self, step: Statement, index: int) -> Callable[..., torch.Tensor]:
        left, right, options = step
        if unknown := options.keys() - {"axis", "permute", "dtype", "src_dtype", "dst_dtype"}:
            raise ValueError(f"The statement that gives {right[0]} has the unknown option {min(unknown)}.")
        if len(left) + len(right) > 2:
            require(
                [*options] == ["axis"],
                f"The statement that gives {right[0]} needs an axis, and nothing else.",
            )
            axis = int(options["axis"])
            if len(left) > 1:
                return lambda *values: torch.cat(values, axis)
            return partial(_piece, name=left[0], axis=axis, index=index, count=len(right))
        if "permute" in options:
            order = [int(axis) for axis in re.findall(r"\d+", options["permute"])]
            inverse = sorted(range(len(order)), key=order.__getitem__)
            return partial(_permuted, order=inverse if self.aoa_config_reverse else order)
        dtype = options.get("src_dtype" if self.aoa_config_reverse else "dst_dtype", options.get("dtype"))
        return partial(torch.Tensor.to, dtype=torch_dtype(dtype) if dtype else None)

    def results(self) -> list[str]:
        """The names that no statement goes on to use."""
        return [name for name, value in self._values.items() if not value.is_used]

    def gives(self, key: str) -> bool:
        name = _split_key(key)[0]
        return name not in self._kept or (name in self._values and self._values[name].function is not None)

    def read(self, key: str) -> torch.Tensor:
        (name, suffix), known = _split_key(key), dict[_Value, torch.Tensor]()
        if name not in self._values:
            raise KeyError(f"The checkpoint has no {name}, and no statement of aoa_config gives it.")

        def value_of(value: _Value) -> torch.Tensor:
            if value.function is None:
                return self._sources[value.name + suffix].read()
            inputs = value.inputs
            is_cast = getattr(value.function, "func", None) is torch.Tensor.to
            if "_pow_acc_" in suffix or (suffix and is_cast):
                return value_of(inputs[0])
            known.update((x, value_of(x)) for x in inputs if x not in known)
            return value.function(*(known[x] for x in inputs))

        return value_of(self._values[name])
