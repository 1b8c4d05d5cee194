"""Where each of a model's tensors lives in the generated module, and in which layout."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from .expressions import Code, Leaf, Value, as_code, code, identifier, snake_case
from .statements import Construction, Member, Path

#: What people call a layer of these classes.
_USUAL_NAMES = {
    "sequential": "layers",
    r".*_attention": "attention",
    r"conv\d.*": "conv",
    r"(sync_)?batch_norm(\dd)?": "bn",
    r"(layer|group|instance)_norm(\dd)?": "norm",
}


def attribute_for(kind: str) -> str:
    name = re.sub(
        r"(?<=\d)_d|(?<=.)_(layer|module)$", lambda found: "d" * (found[0] == "_d"), snake_case(kind)
    )
    return next((usual for form, usual in _USUAL_NAMES.items() if re.fullmatch(form, name)), name)


def construction(
    callee: str, *, defaults: Mapping[str, object] | None = None, **arguments: object
) -> Construction:
    given = {key: x if isinstance(x, Construction) else as_code(x) for key, x in arguments.items()}
    return Construction(callee, given, {key: as_code(x) for key, x in (defaults or {}).items()})


@dataclass(eq=False, kw_only=True)
class Weight(Value):
    """One of the model's saved tensors, in Paddle's layout."""

    name: str
    value: Tensor
    #: Its place in the Layer that the model came from, or else a place that suits it.
    path: Path
    #: The model says that the last part of the path is its name.
    is_exact: bool = False
    is_parameter: bool = True
    is_frozen: bool = False
    #: The model gives it new values.
    is_state: bool = False
    #: Some op passes a gradient to it.
    learns: bool = False


class Held(NamedTuple):
    """A weight as one of torch's layers holds it."""

    weight: Weight
    is_transposed: bool = False
    shape: tuple[int, ...] | None = None

    @property
    def value(self) -> Tensor:
        value = self.weight.value.T if self.is_transposed else self.weight.value
        return value if self.shape is None else value.reshape(self.shape)

    def restored(self, member: Member) -> Code:
        if self.is_transposed:
            return code("{}.T", member)
        return (
            member
            if self.value.shape == self.weight.shape
            else code("{}.reshape({})", member, self.weight.shape)
        )


@dataclass(eq=False)
class Layer(Leaf):
    made: Construction
    tensors: dict[str, Held]


@dataclass
class Placement:
    #: What stands for each layer and weight in the source.
    codes: dict[Leaf, Code] = field(default_factory=dict)
    made: dict[Path, Construction] = field(default_factory=dict)
    tensors: dict[Path, Tensor] = field(default_factory=dict)
    #: The frozen parameters of layers whose others learn.
    frozen: list[Path] = field(default_factory=list)


class Layers:
    """A weight belongs to the first layer that claims it. Any other use goes through that layer."""

    def __init__(self) -> None:
        self.owners: dict[Weight, Layer] = {}

    def claim(self, made: Construction, tensors: dict[str, Held]) -> Layer | None:
        weights = [held.weight for held in tensors.values()]
        if len(set(weights)) < len(weights):
            return None
        if owner := next((self.owners[weight] for weight in weights if weight in self.owners), None):
            return owner if (owner.made, owner.tensors) == (made, tensors) else None
        self.owners |= dict.fromkeys(weights, layer := Layer(made, tensors))
        return layer

    def placed(self, used: Iterable[Leaf]) -> Placement:
        owners = (self.owners.get(x, x) if isinstance(x, Weight) else x for x in used)
        members = [x for x in dict.fromkeys(owners) if isinstance(x, Layer | Weight)]
        holders: dict[Path, set[Leaf]] = {}
        for member in members:
            for weight in _weights_of(member):
                for n in range(len(weight.path) + 1):
                    holders.setdefault(weight.path[:n], set()).add(member)
        done, taken = Placement(), {*holders}
        for member in members:
            path = _path_of(member, holders, taken)
            taken.add(path)
            done.codes[member] = Member(path)
            if isinstance(member, Weight):
                _place_weight(member, path, done)
            else:
                _place_layer(member, path, done)
        return done


def _weights_of(member: Layer | Weight) -> list[Weight]:
    return [member] if isinstance(member, Weight) else [held.weight for held in member.tensors.values()]


def common_start(paths: Iterable[Path]) -> Path:
    columns = list(zip(*paths))
    return tuple(c[0] for c in columns[: next((i for i, c in enumerate(columns) if len(set(c)) > 1), None)])


def _path_of(member: Layer | Weight, holders: Mapping[Path, set[Leaf]], taken: Collection[Path]) -> Path:
    first = _weights_of(member)[0]
    parent = common_start(weight.path[:-1] for weight in _weights_of(member))
    if isinstance(member, Weight):
        if member.is_exact:
            return member.path
        is_first = re.search(r"\.([wb])_\d+$", member.name)
        hint = (
            "constant" if not member.is_parameter else "bias" if is_first and is_first[1] == "b" else "weight"
        )
        hint = hint if parent or member.name.startswith(("eager_tmp", "generated_tensor")) else member.name
    else:
        if member.made.callee in (
            "nn.LSTM",
            "nn.GRU",
            "nn.RNN",
        ):  # Paddle keeps its cells as `lstm.0.cell_fw`.
            inner = re.search(r"(/\d+)?(/cell(_fw|_bw)?)?$", "".join(f"/{key}" for key in parent))
            shorter = parent[: len(parent) - (inner[0].count("/") if inner else 0)]
            parent = shorter if shorter and holders[shorter] == {member} else parent
        if parent and holders[parent] == {member}:
            return parent
        hint = attribute_for(member.made.callee.removeprefix("nn."))
        if not (parent or first.is_exact or first.name.startswith(("eager_tmp", "generated_tensor"))):
            hint = re.sub(r"[._](w_\d+|weights?|w|scale)$", "", first.name)
    siblings = {path[-1] for path in taken if path and path[:-1] == parent}
    return (*parent, identifier(hint, siblings, "layer"))


def _learning(made: Construction, learns: bool) -> Construction:
    arguments, defaults = ({"requires_grad": as_code(x)} for x in (learns, True))
    return Construction(made.callee, made.arguments | arguments, made.defaults | defaults)


def _place_weight(weight: Weight, path: Path, done: Placement) -> None:
    zeros = construction(
        "torch.zeros",
        size=weight.shape[0] if weight.ndim == 1 else weight.shape,
        dtype=weight.dtype,
        defaults={"dtype": torch.float32},
    )
    made = construction("nn.Parameter" if weight.is_parameter else "nn.Buffer", data=zeros)
    done.made[path] = _learning(made, not weight.is_frozen) if weight.is_parameter else made
    done.tensors[path] = weight.value


def _place_layer(layer: Layer, path: Path, done: Placement) -> None:
    parameters = [name for name in layer.tensors if not name.startswith("running_")]
    frozen = [name for name in parameters if layer.tensors[name].weight.is_frozen]
    done.made[path] = _learning(layer.made, not frozen or frozen != parameters)
    done.frozen += [(*path, name) for name in frozen if frozen != parameters]
    for name, held in layer.tensors.items():
        done.codes[held.weight] = held.restored(Member((*path, name)))
        done.tensors[(*path, name)] = held.value
    if "running_mean" in layer.tensors:
        done.tensors[(*path, "num_batches_tracked")] = torch.tensor(0)
