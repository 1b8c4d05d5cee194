"""The API level that code looks written for, from names that only some releases have and from its pins."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._core.level import DEFAULT, LEVELS, level_for_version
from .files import Location
from .uses import SCALAR_INDEX, Use

_ORDER = list(LEVELS)
#: Where the clues allow several levels, the first of these is taken.
_PREFERENCE = (DEFAULT, "2.4", "2.5", "3.3", "1.8")
#: This share of a large project's files may use names that its release lacks: they are code that nobody runs.
_STRAY_SHARE = 0.05

#: The first and last level that have a name under `paddle`, and everything below it. The longest match counts.
_SPANS = {
    ("1.8", "1.8"): """fluid.ComplexVariable fluid.load_op_library fluid.dygraph.BackwardStrategy
        fluid.dygraph.BCELoss fluid.dygraph.L1Loss fluid.dygraph.MSELoss fluid.dygraph.NLLLoss
        fluid.dygraph.enable_imperative fluid.layers.arange fluid.layers.bmm fluid.layers.clamp fluid.layers.flip
        fluid.layers.full fluid.layers.index_select fluid.layers.interpolate fluid.layers.log_softmax
        fluid.layers.meshgrid fluid.layers.nonzero fluid.layers.randn fluid.layers.roll fluid.layers.tril""",
    ("1.8", "2.4"): """fluid.data fluid.embedding fluid.layers.fc fluid.layers.conv2d fluid.layers.data
        fluid.layers.mean fluid.layers.reshape fluid.layers.concat fluid.layers.cross_entropy
        fluid.layers.fill_constant fluid.layers.matmul fluid.layers.reduce_mean fluid.dygraph.Conv2D
        fluid.dygraph.Linear fluid.dygraph.Embedding""",
    ("1.8", "2.5"): "fluid",
    ("2.4", "2.4"): "device.is_compiled_with_npu device.is_compiled_with_mlu is_compiled_with_mlu",
    ("2.4", "2.6"): """static.ExecutionStrategy static.nn.data_norm static.nn.sequence_concat
        static.nn.sequence_pad static.nn.sequence_reverse static.nn.sequence_unpad""",
    ("2.4", "3.3"): """to_tensor enable_static disable_static set_device no_grad static.data static.Executor
        nn.Conv2D nn.BatchNorm2D nn.MaxPool2D nn.Layer nn.Linear io.DataLoader optimizer.Adam optimizer.Momentum
        optimizer.SGD vision amp jit inference""",
    ("2.5", "3.3"): """amp.debugging amp.is_bfloat16_supported amp.is_float16_supported autograd.hessian
        autograd.jacobian autograd.saved_tensors_hooks cdist device.Event device.Stream device.synchronize
        enable_grad finfo get_rng_state set_rng_state index_put jit.enable_to_static jit.ignore_module logaddexp
        nan_to_num nn.Unflatten nn.functional.flash_attention nn.functional.scaled_dot_product_attention
        nn.utils.clip_grad_norm_ optimizer.LBFGS polar quantization.QuantConfig unflatten
        utils.map_structure distributed.broadcast_object_list distributed.gather""",
    (
        "2.6",
        "3.3",
    ): """base as_strided atleast_1d atleast_2d cummax cummin diag_embed hypot index_fill masked_fill
        view view_as unfold normal_ io.ConcatDataset io.SubsetRandomSampler nn.GLU nn.utils.clip_grad_value_
        optimizer.lr.CosineAnnealingWarmRestarts optimizer.lr.LinearLR framework.use_pir_api
        distributed.ProcessMesh distributed.Shard distributed.Replicate distributed.save_state_dict
        distributed.fleet.utils.sequence_parallel_utils incubate.nn.functional.fused_rms_norm
        incubate.nn.functional.fused_rotary_position_embedding nn.quant.weight_only_linear""",
    (
        "3.3",
        "3.3",
    ): """FloatTensor LongTensor Size argwhere as_tensor autocast autograd.Function block_diag cat
        clamp concatenate from_numpy hstack isin manual_seed masked_scatter narrow linalg.matrix_norm
        linalg.vector_norm nn.Conv2d nn.Module nn.ModuleDict nn.ModuleList nn.Parameter nn.ParameterDict nn.SiLU
        distributed.parallelize distributed.shard_dataloader incubate.nn.functional.swiglu""",
}
MARKERS = {
    f"paddle.{name}": tuple(_ORDER[_ORDER.index(first) : _ORDER.index(last) + 1])
    for (first, last), names in _SPANS.items()
    for name in names.split()
}
_SCALAR_LEVELS = tuple(
    name for name, level in LEVELS.items() if level.numpy_keeps_one_axis or not level.zero_dim
)
_STATIC_CALLS = ("paddle.fluid.data", "paddle.fluid.layers.data", "paddle.fluid.Executor")
_PIN = re.compile(
    r"^(?:[ \t]*|[^#\n]*\bpip3? install\b[^#\n]*?)paddlepaddle(?:[-_]\w+)?[ \t]*((?:[=~<>]=?[ \t]*\d[\w.*+]*[ \t,]*)+)",
    re.IGNORECASE,
)


class Clue(NamedTuple):
    text: str
    levels: tuple[str, ...]
    at: Location
    #: A project's own word on its release outweighs what its code suggests.
    is_pin: bool = False


@dataclass
class Guess:
    level: str
    #: For each set of levels that some clue allows: those clues, in the order found.
    clues: dict[tuple[str, ...], list[Clue]] = field(default_factory=dict)


def _between(low: str | None, high: str | None) -> tuple[str, ...]:
    first, last = (_ORDER.index(level_for_version(v).name) if v else None for v in (low, high))
    return tuple(_ORDER[first : None if last is None else last + 1])


def pins(text: str, at: Location) -> Iterator[Clue]:
    """In a requirements file, or in a notebook's `pip install`."""
    lines = enumerate(text.split("\n"), 1) if "paddlepaddle" in text.lower() else ()
    for line, match in ((n, found) for n, code in lines if (found := _PIN.match(code[:1000]))):
        low = high = None
        for sign, major, minor, patch in re.findall(
            r"([=~<>]=?)\s*(\d{1,3})(?:\.(\d{1,3}))?(?:\.(\d+))?", match[1]
        ):
            version = f"{major}.{minor or 0}"
            if sign == "<" and not patch.strip("0"):
                version = f"{major}.{int(minor) - 1}" if int(minor or 0) else f"{max(int(major) - 1, 0)}.99"
            low, high = (low if "<" in sign else version), (high if ">" in sign else version)
        if levels := _between(low, high):
            yield Clue(f"asks for paddlepaddle{match[1].strip(' ,')}", levels, at._replace(line=line), True)


def _clue(use: Use) -> Clue | None:
    if use.name == SCALAR_INDEX:
        return Clue("reads a scalar as element 0 of an array", _SCALAR_LEVELS, use.at)
    if use.name == "paddle.utils.require_version" and use.call:
        texts = [str(arg.value) for arg in use.call.args[:2] if isinstance(arg, ast.Constant)]
        if texts and all(re.match(r"\d{1,3}\.\d{1,3}\b", text) for text in texts):
            return Clue(f"requires version {' to '.join(texts)}", _between(*[*texts, None][:2]), use.at, True)
    name = use.name
    while name and name not in MARKERS:
        name = name.rpartition(".")[0]
    return Clue(f"uses {name}", MARKERS[name], use.at) if name else None


def guess(uses: Iterable[Use], pinned: Iterable[Clue]) -> Guess:
    """The level that the most files agree with. What code does behind a guard is no clue."""
    plain = [use for use in uses if not use.guarded]
    clues = [*pinned, *filter(None, map(_clue, plain))]
    if all("1.8" in clue.levels for clue in clues):
        if use := next((use for use in plain if use.name in _STATIC_CALLS), None):
            clues.insert(0, Clue("builds a program without calling enable_static", ("1.8",), use.at))
    groups: dict[tuple[str, ...], list[Clue]] = {}
    for clue in clues:
        groups.setdefault(clue.levels, []).append(clue)

    strays = int(_STRAY_SHARE * len({use.at.file for use in plain}))

    def against(level: str) -> tuple[int, int]:
        broken = [clue for clue in clues if level not in clue.levels]
        naming, others = (
            len({clue.at.file for clue in broken if clue.text.startswith("uses") == side})
            for side in (True, False)
        )
        return sum(clue.is_pin for clue in broken), max(naming - strays, 0) + others

    return Guess(min(_PREFERENCE, key=against), dict(sorted(groups.items(), key=lambda item: len(item[0]))))
