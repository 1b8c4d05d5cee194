"""Where this rank stands in a static job: its replica, stage, shard and part of the split layers."""

import math

from ..._core import ranks
from ..._core.errors import at_user_line
from .strategy import DistributedStrategy
from .topology import AXES, CommunicateTopology

#: Slowest first, as in Paddle: consecutive ranks share the split layers.
_ORDER = ("dp", "pp", "sharding", "mp")


def is_sharded(strategy: DistributedStrategy) -> bool:
    """As in Paddle, a script that asks for sharding also runs alone."""
    return bool(strategy.sharding) and ranks.world_size() > 1


def static_topology(strategy: DistributedStrategy, stages: int | None = None) -> CommunicateTopology:
    """`stages` is the number that the program has, once that is known."""
    world = ranks.world_size()
    parts = strategy.tensor_parallel_configs["tensor_parallel_degree"] if strategy.tensor_parallel else 1
    if is_sharded(strategy):
        degrees = {axis: strategy.sharding_configs[f"{axis}_degree"] for axis in _ORDER}
        if parts not in (1, degrees["mp"]):
            problem = (
                f"tensor_parallel_degree is {parts}, but mp_degree in sharding_configs is {degrees['mp']}."
            )
        elif min(degrees.values()) < 1 or math.prod(degrees.values()) != world:
            problem = f"The degrees of sharding_configs, {degrees}, don't multiply to {world} ranks."
        elif degrees["pp"] > 1 and not strategy.pipeline:
            problem = f"pp_degree is {degrees['pp']}, which needs pipeline = True."
        elif stages not in (None, degrees["pp"]):
            problem = f"pp_degree is {degrees['pp']}, but device_guard gives the program {stages} stages."
        else:
            return CommunicateTopology([AXES[axis] for axis in _ORDER], list(degrees.values()))
    elif parts < 1 or world % parts:
        problem = f"tensor_parallel_degree is {parts}, which doesn't divide {world} ranks."
    elif world % (size := parts * (stages or 1)):
        split = f", each in {parts} parts," * (parts > 1)
        problem = f"A pipeline of {stages} stages{split} needs a multiple of {size} ranks, not {world}."
    else:
        return CommunicateTopology([AXES[axis] for axis in _ORDER], [world // size, stages or 1, 1, parts])
    raise ValueError(at_user_line(problem))


class Grid:
    """This rank's index along each axis, the axis's length, and the ring of the ranks along it."""

    def __init__(self, strategy: DistributedStrategy, stages: int) -> None:
        if ranks.rank() >= ranks.world_size():
            message = (
                f"The environment makes this rank {ranks.rank()}, but the job has {ranks.world_size()} ranks."
            )
            raise ValueError(at_user_line(message))
        topology = static_topology(strategy, stages)

        def ring(*axes: str, purpose: str = "") -> int:
            return ranks.ring_among(topology.get_fused_ranks(axes), purpose)

        axes = topology.get_hybrid_group_names()
        self.replica, self.stage, self.shard, self.part = topology.get_coord(ranks.rank())
        self.replicas, self.stages, self.shards, self.parts = map(topology.get_dim, axes)
        self.replica_ring, self.shard_ring, self.part_ring = ring("data"), ring("sharding"), ring("model")
        # NCCL orders all messages of a group, so each direction has its own.
        self.down_ring, self.up_ring = ring("pipe", purpose="down"), ring("pipe", purpose="up")
        #: The ranks that between them hold this part of every layer, and those that hold one whole model.
        self.layers_ring, self.model_ring = ring("pipe", "sharding"), ring("pipe", "sharding", "model")
        self.splits_model = self.stages * self.shards * self.parts > 1

    def ring_between(self, source: int, target: int) -> int:
        return self.down_ring if source < target else self.up_ring
