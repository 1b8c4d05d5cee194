"""PipelineLayer: a list of layers, of which each rank builds only its own stage's."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from ...._core import ranks
from ...._core.checks import require
from ...._core.random import seed
from ...._core.tensor import Tensor
from ....io.checkpoints import load, save
from ....nn import Layer, LayerDict
from ...buckets import sum_gradients
from ...communication import Group, broadcast, new_group
from ..random_streams import streams_restored
from ..topology import CommunicateTopology, HybridCommunicateGroup
from ..utils.recomputation import recompute_hybrid

__all__ = ["LayerDesc", "LocalSharedLayerDesc", "PipelineLayer", "SegmentLayers", "SharedLayerDesc"]

#: Layer N draws its weights from this seed plus N, so they don't depend on the number of stages.
_FIRST_SEED = 1234


class LayerDesc:
    """A layer's class and arguments."""

    def __init__(self, layer_func: type[Layer], *inputs: Any, **kwargs: Any) -> None:
        if not (isinstance(layer_func, type) and issubclass(layer_func, Layer)):
            raise TypeError(f"layer_func must be a subclass of Layer, not {layer_func!r}.")
        self.layer_func, self.inputs, self.kwargs = layer_func, inputs, kwargs

    def build_layer(self) -> Layer:
        return self.layer_func(*self.inputs, **self.kwargs)

    def __repr__(self) -> str:
        arguments = [*map(str, self.inputs), *(f"{name}={value}" for name, value in self.kwargs.items())]
        return f"{self.layer_func.__name__}({', '.join(arguments)})"


class SharedLayerDesc(LayerDesc):
    """The entries with one `key` share `shared_weight_attr`. Each runs `forward_func(layer, x)`, if given."""

    def __init__(
        self,
        key: str,
        layer_func: type[Layer],
        forward_func: Callable[..., Any] | None = None,
        shared_weight_attr: str | Sequence[str] = "weight",
        *inputs: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(layer_func, *inputs, **kwargs)
        self.layer_name, self.forward_func, self.shared_weight_attr = key, forward_func, shared_weight_attr


class LocalSharedLayerDesc(SharedLayerDesc):
    """Paddle's form for entries that share a weight on one rank. The usual sharing covers that."""


def _kind_of(entry: Any) -> str:
    source = (
        entry.layer_func
        if isinstance(entry, LayerDesc)
        else type(entry)
        if isinstance(entry, Layer)
        else entry
    )
    return getattr(source, "__name__", "")


class SegmentLayers:
    """`method` is `uniform`, `layer:PATTERN` for equal numbers of the matching layers, or a list of starts."""

    def __init__(
        self,
        layers_desc: Sequence[Any],
        num_parts: int,
        method: str | list[int] = "uniform",
        num_virtual_pipeline_stage: int | None = None,
    ) -> None:
        self._entries, self.method = layers_desc, method
        self.num_parts = num_parts * (num_virtual_pipeline_stage or 1)
        require(
            len(layers_desc) >= self.num_parts,
            f"{len(layers_desc)} layers can't fill {self.num_parts} stages.",
        )

    def do_segment(self) -> list[int]:
        """Where each part starts, and where the last ends."""
        count, parts, method = len(self._entries), self.num_parts, self.method
        if isinstance(method, list):
            bounds = [*method, count] if len(method) == parts else list(method)
            if len(bounds) != parts + 1 or bounds != sorted(bounds) or (bounds[0], bounds[-1]) != (0, count):
                raise ValueError(f"seg_method {method} doesn't divide {count} layers into {parts} stages.")
            return bounds
        if method == "uniform":
            size, spare = divmod(count, parts)
            return [*accumulate((size + (i > parts - spare) for i in range(1, parts)), initial=0), count]
        if not str(method).startswith("layer:"):
            raise ValueError(f"seg_method must be 'uniform', 'layer:NAME' or a list, not {method!r}.")
        pattern = re.compile(method.split(":")[1], re.IGNORECASE)
        ends = [index + 1 for index, entry in enumerate(self._entries) if pattern.search(_kind_of(entry))]
        require(
            bool(ends) and len(ends) % parts == 0,
            f"seg_method {method!r} matches {len(ends)} layers, which can't be split evenly into {parts} stages.",
        )
        size = len(ends) // parts
        return [0, *ends[size - 1 : -1 : size], count]


class PipelineLayerChunk(Layer):
    """Holds the layers of one of a rank's virtual stages."""

    def __init__(self) -> None:
        super().__init__()
        self.run_function: list[Callable[..., Any]] = []

    def get_run_function(self) -> list[Callable[..., Any]]:
        return self.run_function


def _in_turn(functions: Sequence[Callable[..., Any]], value: Any) -> Any:
    for function in functions:
        value = function(value)
    return value


class PipelineLayer(Layer):
    """Each entry of `layers` is a LayerDesc, a Layer or a function, and takes the result of the one before."""

    def __init__(
        self,
        layers: Sequence[Any],
        num_stages: int | None = None,
        topology: CommunicateTopology | None = None,
        loss_fn: Callable[..., Any] | None = None,
        seg_method: str | list[int] = "uniform",
        recompute_interval: int = 0,
        recompute_ctx: Mapping[str, Any] | None = None,
        num_virtual_pipeline_stages: int | None = None,
    ) -> None:
        super().__init__()
        self._topo, self.global_rank = _checked_topology(topology, num_stages), ranks.rank()
        self._num_stages, self._stage_id = self._topo.get_dim("pipe"), self._topo.get_coord(ranks.rank()).pipe
        self._num_virtual_pipeline_stages = virtual = num_virtual_pipeline_stages or 1
        self._layers_desc, self._loss_fn = list(layers), loss_fn
        self._num_layers, self.layers = len(self._layers_desc), self._layers_desc
        self._recompute_interval, self.recompute_ctx = recompute_interval, recompute_ctx
        self.segment_parts = SegmentLayers(self.layers, self._num_stages, seg_method, virtual).do_segment()
        self._spans = list(pairwise(self.segment_parts))[self._stage_id :: self._num_stages]
        self._start_pos, self._end_pos = self._spans[0]
        self.shared_layers, self.shared_weight_attrs = LayerDict(), dict[str, Any]()
        with streams_restored():
            self._chunks = [self._build_range(start, end) for start, end in self._spans]
        self.run_function = self._chunks[0]
        self._shared_groups = self._make_shared_groups()
        self._synchronize_shared_weights()

    def _build_range(self, start: int, end: int) -> list[Callable[..., Any]]:
        """Sublayers have Paddle's names: their index in `layers`, or within a virtual stage."""
        is_virtual = self._num_virtual_pipeline_stages > 1
        holder: Any = self.add_sublayer(str(start), PipelineLayerChunk()) if is_virtual else self
        functions = holder.run_function = []
        for index in range(start, end):
            seed(_FIRST_SEED + index)
            entry, name = self.layers[index], str(index - start if is_virtual else index)
            if isinstance(entry, SharedLayerDesc):
                layer, function = self._shared_layer(entry), entry.forward_func
                functions.append(partial(function, layer) if function else layer)
                if is_virtual:
                    holder.add_sublayer(entry.layer_name if function else name, layer)
                continue
            functions.append(entry.build_layer() if isinstance(entry, LayerDesc) else entry)
            if isinstance(functions[-1], Layer):
                _name_in_job(holder.add_sublayer(name, functions[-1]), str(index))
        return functions

    def _shared_layer(self, entry: SharedLayerDesc) -> Layer:
        key = entry.layer_name
        if key not in self.shared_layers:
            self.shared_layers[key], self.shared_weight_attrs[key] = (
                entry.build_layer(),
                entry.shared_weight_attr,
            )
            _name_in_job(self.shared_layers[key], f"shared_layers.{key}")
        return self.shared_layers[key]

    def _shared_weights(self, key: str) -> list[Any]:
        names = self.shared_weight_attrs[key]
        return [
            getattr(self.shared_layers[key], name) for name in ([names] if isinstance(names, str) else names)
        ]

    def _make_shared_groups(self) -> dict[str, Group]:
        """For each key that this stage and another have, the ranks of this pipeline that have it."""
        stages: dict[str, set[int]] = {}
        for index, entry in enumerate(self.layers):
            if isinstance(entry, SharedLayerDesc):
                stages.setdefault(entry.layer_name, set()).add(self.get_stage_from_index(index))
        groups = [
            (key, new_group([pipeline[stage] for stage in having]))
            for key, having in stages.items()
            for pipeline in self._topo.get_comm_list("pipe")
            if len(having) > 1
        ]
        return {key: group for key, group in groups if group.is_member()}

    def _synchronize_shared_weights(self) -> None:
        for key, group in self._shared_groups.items():
            weights = self._shared_weights(key)
            for weight in weights:
                broadcast(weight, group.ranks[0], group)
                weight.is_firstly_shared = group.rank == 0
            for parameter in set(self.shared_layers[key].parameters()).difference(weights):
                parameter._copy_in_stage = self._stage_id

    def allreduce_shared_weight_gradients(self) -> None:
        for key, group in self._shared_groups.items():
            sum_gradients(self._shared_weights(key), group)

    @contextmanager
    def summing_shared_gradients(self) -> Iterator[None]:
        """Sum over the stages the gradients that arrive inside. Those from before have been summed already."""
        for key, group in self._shared_groups.items():
            for weight in self._shared_weights(key) if group.rank else ():
                weight._t.grad = None
        yield
        self.allreduce_shared_weight_gradients()
        for parameter in self.shared_layers.parameters():
            if parameter._t.grad is not None:
                parameter._is_trained = True

    def get_stage_from_index(self, layer_idx: int) -> int:
        require(0 <= layer_idx < self._num_layers, f"There is no layer {layer_idx} among {self._num_layers}.")
        return next(i for i, end in enumerate(self.segment_parts[1:]) if layer_idx < end) % self._num_stages

    def get_num_virtual_stages(self) -> int:
        return self._num_virtual_pipeline_stages

    def get_model_chunks(self) -> list[PipelineLayerChunk] | None:
        return [child for child in self.children() if isinstance(child, PipelineLayerChunk)] or None

    def forward(self, input: Any, chunk_id: int | None = None) -> Any:
        """This rank's stage, or one of its virtual stages. Without a pipeline, that is the whole model."""
        is_whole = chunk_id is None and self._num_stages == 1
        functions = [f for chunk in self._chunks for f in chunk] if is_whole else self._chunks[chunk_id or 0]
        if not (step := self._recompute_interval):
            return _in_turn(functions, input)
        for start in range(0, len(functions), step):
            part = functions[start : start + step]
            inputs = input if isinstance(input, tuple) else (input,)
            has_gradient = any(isinstance(x, Tensor) and not x.stop_gradient for x in inputs)
            input = inputs[0] if len(inputs) == 1 else inputs
            if has_gradient and any(isinstance(f, Layer) and f.parameters() for f in part):
                input = recompute_hybrid(self.recompute_ctx or {}, partial(_in_turn, part), input)
            else:
                input = _in_turn(part, input)
        return input

    def _layer_files(self, folder: str) -> Iterator[tuple[Layer, Path]]:
        part = getattr(self._topo.get_coord(self.global_rank), "model", 0)
        for chunk, ((start, _), functions) in enumerate(zip(self._spans, self._chunks)):
            virtual = f"-virtual_pp_stage_{chunk:02}" if self._num_virtual_pipeline_stages > 1 else ""
            for index, layer in enumerate(functions, start):
                if isinstance(layer, Layer):
                    yield (
                        layer,
                        Path(folder, f"layer_{index:02}{virtual}-tensor_{part:02}-model_states.pdparams"),
                    )

    def save_state_dict(self, path: str) -> None:
        """A file for each layer, so that `set_state_dir` can load them into another number of stages."""
        place = self._topo.get_coord(self.global_rank)._asdict()
        if not any(index for axis, index in place.items() if axis not in ("pipe", "model")):
            for layer, file in self._layer_files(path):
                save(layer.state_dict(), str(file))

    def set_state_dir(self, path: str) -> None:
        for layer, file in self._layer_files(path):
            layer.set_state_dict(load(str(file)))
        self._synchronize_shared_weights()


def _name_in_job(layer: Layer, prefix: str) -> None:
    """Every stage has a `linear_0.w_0`, so distributed checkpoints name a parameter by its place."""
    for path, parameter in layer.named_parameters(prefix):
        parameter._name_in_job = path


def _checked_topology(topology: CommunicateTopology | None, num_stages: int | None) -> CommunicateTopology:
    if topology is not None:
        stages = topology.get_dim("pipe")
        require(num_stages in (None, stages), f"num_stages is {num_stages}, but the topology has {stages}.")
        return topology
    if num_stages is None:
        raise ValueError("PipelineLayer needs num_stages or a topology.")
    if num_stages < 1 or ranks.world_size() % num_stages:
        raise ValueError(f"{ranks.world_size()} ranks can't be split evenly into {num_stages} stages.")
    hcg = HybridCommunicateGroup.latest
    if hcg is not None and hcg.get_pipe_parallel_world_size() == num_stages:
        return hcg.topology()
    return CommunicateTopology(["data", "pipe", "model"], [ranks.world_size() // num_stages, num_stages, 1])
