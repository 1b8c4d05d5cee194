"""Takes chance out of a script, so that both sides get the same batches and draws and neither drops units."""

from __future__ import annotations

import functools
import inspect
import random
from typing import Any

import numpy as np

from .framework import Tensor, as_array, called_by_user, find, in_dygraph, leaves, paddle, paused, wrap
from .tape import Tape

_DRAWS = """rand randn randint randint_like rand_like randn_like randperm uniform normal standard_normal bernoulli
    multinomial poisson binomial create_parameter"""
_DRAWS_IN_PLACE = "uniform_ normal_ exponential_ bernoulli_"
#: Where dropout is, and the names of its rates.
_DROPPING = {
    "nn": """Dropout Dropout2D Dropout3D AlphaDropout MultiHeadAttention TransformerEncoderLayer
        TransformerDecoderLayer Transformer LSTM GRU SimpleRNN""",
    "nn.functional": "dropout dropout2d dropout3d alpha_dropout scaled_dot_product_attention",
    "fluid.layers": "dropout lstm",
    "fluid.dygraph": "Dropout",
}
_RATES = ("p", "dropout", "dropout_p", "dropout_prob", "attn_dropout", "act_dropout")


def remove_chance(tape: Tape) -> None:
    _seed()
    _share_draws(tape)
    _share_batches(tape)
    seen = set()
    for module, names in _DROPPING.items():
        for name in names.split():
            target = find(f"{module}.{name}")
            if target is not None and target not in seen:
                seen.add(target)
                owner, member = (target, "__init__") if inspect.isclass(target) else (find(module), name)
                wrap(owner, member, _without_dropout)


def _seed() -> None:
    """Seeds the global generators, and those that the script makes without a seed."""

    def seeded(original: Any, args: Any, kwargs: Any) -> Any:
        is_given = any(value is not None for value in (*args, *kwargs.values()))
        return original(*args, **kwargs) if is_given else original(random.getrandbits(32))

    random.seed(0)
    np.random.seed(0)
    for owner, name in ((random, "seed"), (np.random, "seed"), (np.random, "default_rng")):
        wrap(owner, name, seeded)


def _without_dropout(original: Any, args: Any, kwargs: Any) -> Any:
    parameters = list(inspect.signature(original).parameters.values())
    positional = list(args)
    for position, parameter in enumerate(parameters):
        if parameter.name in _RATES and position < len(args):
            positional[position] = 0.0
        elif parameter.name in _RATES:
            kwargs[parameter.name] = 0.0
    return original(*positional, **kwargs)


def share_tensor(tape: Tape, key: str, tensor: Any) -> None:
    theirs = tape.share(key, as_array(tensor))
    if theirs is not None:
        tape.overwrite(tensor, theirs)


def _share_draws(tape: Tape) -> None:
    def draw(name: str, original: Any, args: Any, kwargs: Any) -> Any:
        is_shared = called_by_user() and in_dygraph()
        result = original(*args, **kwargs)
        if is_shared and isinstance(result, Tensor):
            share_tensor(tape, tape.numbered(f"draw {name}"), result)
        return result

    sources = [(paddle, _DRAWS), (find("tensor"), _DRAWS), (Tensor, _DRAWS_IN_PLACE)]
    sources += [(find("fluid.layers"), "uniform_random gaussian_random create_parameter")]
    distributions = (find(f"distribution.{name}") for name in dir(find("distribution")) if name[0].isupper())
    sources += [(cls, "sample") for cls in distributions if "sample" in getattr(cls, "__dict__", ())]
    for owner, names in sources:
        for name in names.split():
            wrap(owner, name, functools.partial(draw, name))


class _Batches:
    """Stands for a loader's iterator."""

    def __init__(self, tape: Tape, iterator: Any) -> None:
        self._tape, self._iterator = tape, iterator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._iterator, name)

    def __iter__(self) -> _Batches:
        return self

    def __len__(self) -> int:
        return len(self._iterator)

    def __next__(self) -> Any:
        with paused():
            batch = next(self._iterator)
        key = self._tape.numbered("batch")
        for label, tensor in leaves(batch, Tensor):
            share_tensor(self._tape, f"{key} {label}", tensor)
        _share_generators(self._tape, key)
        return batch

    next = __next__


def _share_generators(tape: Tape, key: str) -> None:
    """The two loaders draw from NumPy's and Python's generators at different times."""
    _, words, position, *_ = np.random.get_state()
    version, pythons, _ = random.getstate()
    theirs = tape.share(f"{key} generators", np.array([*words, position, *pythons], dtype=np.int64))
    if theirs is not None:
        np.random.set_state(
            ("MT19937", theirs[: len(words)].astype(np.uint32), int(theirs[len(words)]), 0, 0.0)
        )
        random.setstate((version, tuple(map(int, theirs[len(words) + 1 :])), None))


def _share_batches(tape: Tape) -> None:
    def iterate(original: Any, args: Any, kwargs: Any) -> Any:
        return _Batches(tape, original(*args)) if in_dygraph() else original(*args)

    wrap(find("io.DataLoader"), "__iter__", iterate)
