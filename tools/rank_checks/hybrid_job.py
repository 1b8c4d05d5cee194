"""The transformer as one rank of a dygraph job builds it: with split layers, or as a pipeline's list of layers."""

from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat.distributed import fleet
from paddle_compat.distributed.fleet import meta_parallel as mp

from .comparison import share
from .transformer import (
    BATCH,
    BLOCKS,
    VOCAB,
    WHOLE,
    WIDTH,
    Block,
    Embeddings,
    Parts,
    batches,
    first_value,
    norm,
)


def start(micro_batches: int = 1, /, mode: Any = "1F1B", **configs: Any) -> Any:
    """`fleet.init` with these `hybrid_configs`. Gives the groups."""
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs, strategy.tensor_parallel_configs = configs, {"tensor_init_seed": 5}
    rows = BATCH // micro_batches // configs.get("dp_degree", 1) // configs.get("sharding_degree", 1)
    strategy.pipeline_configs = {
        "accumulate_steps": micro_batches,
        "micro_batch_size": rows,
        "schedule_mode": mode,
    }
    fleet.init(is_collective=True, strategy=strategy)
    return fleet.get_hybrid_communicate_group()


def replica() -> tuple[int, int]:
    """Which share of each batch this rank gets, and of how many."""
    hcg = fleet.get_hybrid_communicate_group()
    shards = hcg.get_sharding_parallel_world_size()
    index = hcg.get_data_parallel_rank() * shards + hcg.get_sharding_parallel_rank()
    return index, hcg.get_data_parallel_world_size() * shards


def _started(layer: Any, **names: str) -> Any:
    """Gives each parameter its name, and its part of that name's first value."""
    for field, name in names.items():
        parameter = getattr(layer, field)
        shape, axis = parameter.shape, getattr(parameter, "split_axis", None)
        if axis is not None:
            shape[axis] *= layer.world_size
        value = first_value(name, *shape)
        parameter.set_value(value if axis is None else np.split(value, layer.world_size, axis)[layer.rank])
        parameter.name = name
    return layer


class SplitParts(Parts):
    column_layer: Any = mp.ColumnParallelLinear
    row_layer: Any = mp.RowParallelLinear

    def column(self, name: str, inputs: int, outputs: int) -> Any:
        layer = self.column_layer(inputs, outputs, has_bias=True, gather_output=False)
        return _started(layer, weight=f"{name}.w", bias=f"{name}.b")

    def row(self, name: str, inputs: int, outputs: int) -> Any:
        return _started(
            self.row_layer(inputs, outputs, input_is_parallel=True), weight=f"{name}.w", bias=f"{name}.b"
        )

    def embedding(self, name: str, rows: int, width: int) -> Any:
        return _started(mp.VocabParallelEmbedding(rows, width), weight=name)

    def logits(self, x: Any, table: Any) -> Any:
        group = fleet.get_hybrid_communicate_group().get_model_parallel_group()
        return super().logits(distributed.collective._c_identity(x, group), table)

    def loss(self, logits: Any, labels: Any) -> Any:
        return mp.ParallelCrossEntropy()(logits, labels).mean()


def job_parts() -> Parts:
    return SplitParts() if fleet.get_hybrid_communicate_group().get_model_parallel_world_size() > 1 else WHOLE


def whole_weights(model: Any) -> dict[str, np.ndarray]:
    """Joins the parts of split parameters. Leaves out a later stage's unused copy of the positions."""
    weights = {}
    for parameter in model.parameters():
        parts = [parameter]
        if parameter.is_distributed:
            distributed.all_gather(parts := [], parameter, parameter._split_group)
        if not getattr(parameter, "_copy_in_stage", 0):
            weights[parameter.name] = np.concatenate(
                [x.numpy() for x in parts], getattr(parameter, "split_axis", 0)
            )
    return weights


class SharedEmbeddings(Embeddings):
    @property
    def table(self) -> Any:
        return self.words.weight


class Made(nn.Layer):
    """Lets a LayerDesc take a function that makes a layer."""

    def __init__(self, make: Any, *args: Any) -> None:
        super().__init__()
        self.layer = make(*args)

    def forward(self, x: Any) -> Any:
        return self.layer(x)


def pipeline_model(tied: bool, **options: Any) -> Any:
    parts = job_parts()
    first: Any = mp.LayerDesc(Embeddings, parts)
    last: Any = mp.LayerDesc(Made, parts.column, "head", WIDTH, VOCAB)
    if tied:
        first = mp.SharedLayerDesc("words", SharedEmbeddings, None, "table", parts)
        last = mp.SharedLayerDesc(
            "words", SharedEmbeddings, lambda own, x: parts.logits(x, own.table), "table", parts
        )
    layers = [
        first,
        *(mp.LayerDesc(Block, i, parts) for i in range(BLOCKS)),
        mp.LayerDesc(Made, norm, "norm"),
        last,
    ]
    topology = fleet.get_hybrid_communicate_group().topology()
    return mp.PipelineLayer(layers, topology=topology, loss_fn=parts.loss, **options)


def train_pipeline(model: Any, optimizer: Any, steps: slice = slice(None), scaler: Any = None) -> list[float]:
    data = ([paddle.to_tensor(share(x, *replica())) for x in batch] for batch in list(batches())[steps])
    return [model.train_batch(batch, optimizer, scaler=scaler).item() for batch in data]
