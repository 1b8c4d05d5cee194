"""The op table: each Paddle operator, written once as a function of torch tensors."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from keyword import iskeyword
from typing import Any, NamedTuple, TypeVar

import torch

F = TypeVar("F", bound=Callable[..., Any])


class Slot(NamedTuple):
    """One word of a signature: `X`, `Bias?` (optional), `X*` (a list), `ParamOut=Param` (written in place)."""

    name: str
    many: bool
    optional: bool
    #: For an output: the input slot that the op overwrites and returns here.
    overwrites: str


class Meta(NamedTuple):
    """What is known of a tensor while a program is built. An unknown size is -1."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    lod_level: int = 0
    #: The variable is a tensor array, and `shape` is that of its elements.
    is_array: bool = False


class _Unknown:
    def __repr__(self) -> str:
        return "UNKNOWN"


#: What a shape rule sees for an attribute, or an element of one, that a tensor supplies at run time.
UNKNOWN: Any = _Unknown()


class Gradient(NamedTuple):
    """A hand-written backward function, and the values that it takes after `needs`."""

    fn: Callable[..., Any]
    takes: tuple[str, ...]
    #: Says from the op's attributes whether the function serves it.
    when: Callable[..., bool] | None = None
    #: It takes the gradient of a 0-D result also with one axis, as old levels give it.
    reshapes: bool = False


@dataclass(eq=False)
class Op:
    type: str
    fn: Callable[..., Any]
    inputs: tuple[Slot, ...]
    outputs: tuple[Slot, ...]
    #: Attribute names with their defaults. A required one has None.
    attrs: dict[str, Any]
    dtypes: Mapping[str, Collection[torch.dtype]] = field(default_factory=dict)
    attr_slots: Mapping[str, tuple[Slot, ...]] = field(default_factory=dict)
    ignores: Collection[str] = ()
    infer: Callable[..., Any] | None = None
    gradient: Gradient | None = None
    differentiable: bool = True
    no_grad: Collection[str] = ()
    sparse_grad: Callable[..., Collection[str]] | None = None
    view: bool = False
    own_lod: bool = False
    makes_lod: bool = False
    impure: bool = False
    only_reads: Callable[[Mapping[str, Any]], bool] | None = None
    rereads: Mapping[str, str] = field(default_factory=dict)
    kernels: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each input slot is among the function's parameters."""
        return {slot.name: at for at, slot in enumerate(self.inputs)}

    @cached_property
    def overwritten(self) -> set[str]:
        """The input slots that the op writes in place."""
        return {slot.overwrites for slot in self.outputs if slot.overwrites}


TABLE: dict[str, Op] = {}

#: Attributes that only choose among Paddle's engines, or label an op. No entry sees them.
IGNORED_ATTRS = frozenset(
    """op_role op_role_var op_namescope op_callstack op_device with_quant_attr use_mkldnn use_onednn use_cudnn
    mkldnn_data_type use_quantizer exhaustive_search workspace_size_MB use_addto force_cpu place_type
    use_calc_stream is_test""".split()
)


def parse_slots(text: str) -> tuple[Slot, ...]:
    slots = []
    for word in text.split():
        name, _, overwrites = word.partition("=")
        slots.append(Slot(name.rstrip("*?"), "*" in name, "?" in name, overwrites))
    return tuple(slots)


def parameter_name(attr: str) -> str:
    """How Python code spells an attribute: `lambda` is `lambda_`."""
    return f"{attr}_" if iskeyword(attr) else attr


def _taking_keywords(fn: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, **attrs: fn(*inputs, **{parameter_name(k): v for k, v in attrs.items()})


def op(
    types: str,
    signature: str,
    *,
    dtypes: Collection[torch.dtype] | Mapping[str, Collection[torch.dtype]] = (),
    attr_slots: Mapping[str, str] | None = None,
    ignores: str = "",
    infer: Callable[..., Any] | None = None,
    differentiable: bool = True,
    no_grad: str = "",
    sparse_grad: Callable[..., Collection[str]] | None = None,
    view: bool = False,
    own_lod: bool = False,
    passes_lod: bool = False,
    impure: bool = False,
    only_reads: Callable[[Mapping[str, Any]], bool] | None = None,
    rereads: Mapping[str, str] | None = None,
    kernels: str | Mapping[str, Mapping[str, Any]] = "",
    spellings: str = "",
) -> Callable[[F], F]:
    """Enter a function in the op table. `docs/adding-an-op.md` has worked examples.

    The function's positional parameters are the input slots, in the signature's order, and its
    keyword-only parameters are the attributes, with Paddle's names and defaults. An attribute that is
    a list has a tuple as its default. It returns the output slots: one value, or a tuple.

    Args:
        types: The op's type, or several with spaces between them.
        signature: Slots, such as `"X* Bias? -> Out MeanOut=Mean"`. See `Slot`.
        dtypes: The types that a program may give the first input, or the types for each slot.
        attr_slots: Paddle's input slots that supply an attribute at run time, in order of priority,
            such as `{"shape": "Shape ShapeTensor*"}`. The function only ever sees Python numbers.
        ignores: Attributes of Paddle's op that can't change its result.
        infer: A shape rule: the same parameters, with `Meta` for tensors. Without one, or where it returns
            None, shapes come from trial runs. An op needs one if its shapes depend on its inputs' values.
        differentiable: False if no gradient flows through the op.
        no_grad: Float input slots that take no gradient.
        sparse_grad: Gives, from the attributes, the input slots whose gradients are sparse rows.
        view: The result may share memory with the first input.
        own_lod: The function sets its results' LoD itself, so `share_lod` doesn't apply.
        passes_lod: The same, for an op whose results have none unless an input has some.
        impure: The op communicates, prints or reads, so it can't be run on trial, repeated or dropped.
        only_reads: Says from the attributes that the op leaves the inputs that it could overwrite as they are.
        rereads: For an input of ours, the output in whose memory Paddle's kernel keeps state while it trains.
        kernels: The kernels that the op serves besides Paddle's own choice, perhaps each with attributes
            that it fixes. A kernel is a function of `_C_ops`, and an op of Paddle 3's programs.
        spellings: A kernel's arguments and results that Paddle's tables don't pair with ours, as `theirs=ours`.
    """
    inputs, outputs = map(parse_slots, signature.split("->"))
    by_slot = dtypes if isinstance(dtypes, Mapping) else {inputs[0].name: dtypes} if dtypes else {}

    def enter(fn: F) -> F:
        code = fn.__code__
        if code.co_argcount != len(inputs):
            raise TypeError(f"{types}: {code.co_argcount} positional parameters for the slots {signature!r}.")
        names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        attrs = {attr.removesuffix("_"): (fn.__kwdefaults__ or {}).get(attr) for attr in names}
        for name in types.split():
            if name in TABLE:
                raise ValueError(f"The op {name!r} is already registered.")
            TABLE[name] = Op(
                name,
                _taking_keywords(fn) if any(map(iskeyword, attrs)) else fn,
                inputs,
                outputs,
                attrs=dict(attrs),
                dtypes=by_slot,
                attr_slots={attr: parse_slots(slots) for attr, slots in (attr_slots or {}).items()},
                ignores=ignores.split(),
                infer=infer,
                differentiable=differentiable,
                no_grad=no_grad.split(),
                sparse_grad=sparse_grad,
                view=view,
                own_lod=own_lod or passes_lod,
                makes_lod=own_lod,
                impure=impure,
                only_reads=only_reads,
                rereads=rereads or {},
                kernels={kernel: {} for kernel in kernels.split()} if isinstance(kernels, str) else kernels,
                spellings=dict(pair.split("=") for pair in spellings.split()),
            )
        return fn

    return enter


def gradient(
    type: str, takes: str, when: Callable[..., bool] | None = None, reshapes: bool = False
) -> Callable[[F], F]:
    """Give a hot op a hand-written backward for static programs, in place of its autograd tape.

    The function receives `needs` (a bool for each input slot), then the values named in `takes`
    (`X`, `X.shape`, `Out`, `Out@GRAD`), then the op's attributes. It returns a gradient or None for each
    input slot, and must agree with autograd. It serves real, dense tensors only, and only the ops whose
    attributes satisfy `when`.
    """

    def enter(fn: F) -> F:
        TABLE[type].gradient = Gradient(fn, tuple(takes.split()), when, reshapes)
        return fn

    return enter
