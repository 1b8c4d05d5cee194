"""The ways in which `parallelize` can split a layer along the mesh's axis "mp"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ... import tensor as T
from ..._core.checks import require
from ...nn import Layer
from .mesh import Placement, ProcessMesh, Replicate, Shard
from .tensors import place_parameter, reshard

__all__ = [
    "ColWiseParallel",
    "ConvParallel",
    "PlanBase",
    "PrepareLayerInput",
    "PrepareLayerOutput",
    "RowWiseParallel",
    "SequenceParallelBegin",
    "SequenceParallelDisable",
    "SequenceParallelEnable",
    "SequenceParallelEnd",
]

Change = Callable[[Any], Any]


class PlanBase:
    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        """`shard_param_list` names the parameters that the plan is for, or is empty for the usual ones."""
        raise NotImplementedError(f"{type(self).__name__} must define apply.")


def _along_mp(x: Any, mesh: ProcessMesh, placement: Placement) -> list[Placement]:
    placements = x.placements or [Replicate()] * mesh.ndim
    placements[mesh._axis("mp")] = placement
    return placements


def _moved(mesh: ProcessMesh, placement: Placement) -> Change:
    return lambda x: reshard(x, mesh, _along_mp(x, mesh, placement))


def _scattered(mesh: ProcessMesh, transpose: bool) -> Change:
    """Split time, which is whichever of the first two axes data parallelism doesn't split."""

    def change(x: Any) -> Any:
        x = T.swapaxes(x, 0, 1) if transpose else x
        by_rows = "dp" in mesh.dim_names and x.is_dist() and x.placements[mesh._axis("dp")] == Shard(0)
        return _moved(mesh, Shard(int(by_rows)))(x)

    return change


def _collected(mesh: ProcessMesh, transpose: bool) -> Change:
    whole = _moved(mesh, Replicate())
    return (lambda x: T.swapaxes(whole(x), 0, 1)) if transpose else whole


def _first_changed(values: Any, change: Change) -> Any:
    return (change(values[0]), *values[1:]) if isinstance(values, tuple) else change(values)


def _before(layer: Layer, change: Change) -> None:
    layer.register_forward_pre_hook(lambda _, inputs: _first_changed(inputs, change))


def _after(layer: Layer, change: Change) -> None:
    layer.register_forward_post_hook(lambda _, __, outputs: _first_changed(outputs, change))


def _split(layer: Layer, names: Sequence[str], mesh: ProcessMesh, axis: int) -> None:
    """A parameter that layers share keeps the placements that it got first."""
    for name in names:
        if (parameter := getattr(layer, name, None)) is not None and not parameter.is_dist():
            require(
                parameter.ndim in (1, 2), f"{name} must be a matrix or a vector, not {list(parameter.shape)}."
            )
            place_parameter(parameter, mesh, _along_mp(parameter, mesh, Shard(axis % parameter.ndim)))


@dataclass
class ColWiseParallel(PlanBase):
    """Split the weight's columns, and the bias."""

    gather_output: bool = False

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _split(layer, shard_param_list or ("weight", "bias"), process_mesh, -1)
        if self.gather_output:
            _after(layer, _collected(process_mesh, False))


@dataclass
class RowWiseParallel(PlanBase):
    """Split the weight's rows."""

    is_input_parallel: bool = True

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _split(layer, [name for name in shard_param_list if name != "bias"] or ["weight"], process_mesh, 0)
        if not self.is_input_parallel:
            _before(layer, _moved(process_mesh, Shard(-1)))


@dataclass
class PrepareLayerInput(PlanBase):
    """`fn(process_mesh=mesh)` gives a hook to run before the layer."""

    fn: Callable[..., Any]

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        layer.register_forward_pre_hook(self.fn(process_mesh=process_mesh))


@dataclass
class PrepareLayerOutput(PlanBase):
    """`fn(process_mesh=mesh)` gives a hook to run after the layer."""

    fn: Callable[..., Any]

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        layer.register_forward_post_hook(self.fn(process_mesh=process_mesh))


@dataclass
class SequenceParallelBegin(PlanBase):
    """Split time after the layer. `need_transpose` makes time the first axis."""

    need_transpose: bool = True

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _after(layer, _scattered(process_mesh, self.need_transpose))


@dataclass
class SequenceParallelEnd(PlanBase):
    """Gather time before the layer."""

    need_transpose: bool = True

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _before(layer, _collected(process_mesh, self.need_transpose))


class SequenceParallelEnable(PlanBase):
    """Split time for this layer alone."""

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _before(layer, _scattered(process_mesh, True))
        _after(layer, _collected(process_mesh, True))


@dataclass
class SequenceParallelDisable(PlanBase):
    """Gather time for this layer alone."""

    need_transpose: bool = True

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _before(layer, _collected(process_mesh, self.need_transpose))
        _after(layer, _scattered(process_mesh, self.need_transpose))


class ConvParallel(PlanBase):
    """Split the width of the image that a convolution gets."""

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str]) -> None:
        _before(layer, _moved(process_mesh, Shard(layer._data_format.index("W"))))
