"""A job saved in one layout, and resumed in another, ends where an unbroken one does."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import paddle_compat as paddle
from paddle_compat import distributed
from paddle_compat._core import unique_name
from paddle_compat.distributed import fleet

from .comparison import Run, adamw, assert_same, mean_over_ranks, train, train_alone, weights_of
from .hybrid_job import job_parts, pipeline_model, replica, start, train_pipeline, whole_weights
from .registry import check
from .sharding import sharded
from .transformer import Transformer

#: A model, its optimizer, a function that trains them on some of the batches, and the ranks that save together.
Job = tuple[Any, Any, Callable[[slice], list[float]], Any]


@contextmanager
def shared_folder() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as own:
        distributed.broadcast_object_list(names := [own], 0)
        yield names[0]
        distributed.barrier()


def _groups_of(size: int) -> Any:
    starts = range(0, distributed.get_world_size(), size)
    groups = [distributed.new_group(range(first, first + size)) for first in starts]
    return groups[distributed.get_rank() // size]


def alone() -> Job:
    model = Transformer(tied=True)
    optimizer = adamw(model.parameters())
    return model, optimizer, partial(train, model, optimizer, 0, 1), _groups_of(1)


def in_shards(level: str, size: int) -> Job:
    """In a larger job, each `size` ranks are a job of their own."""
    model, optimizer = sharded(level, Transformer(tied=True), group=(group := _groups_of(size)))
    return model, optimizer, partial(train, model, optimizer, group.rank, size), group


def with_fleet(**degrees: int) -> Job:
    start(**degrees)
    is_pipeline = "pp_degree" in degrees
    model = fleet.distributed_model(pipeline_model(True) if is_pipeline else Transformer(job_parts(), True))
    optimizer = fleet.distributed_optimizer(adamw(model.parameters()))
    run = (
        partial(train_pipeline, model, optimizer)
        if is_pipeline
        else partial(train, model, optimizer, *replica())
    )
    return model, optimizer, run, None


def resume(first: Callable[[], Job], second: Callable[[], Job]) -> str:
    with shared_folder() as folder:
        with unique_name.guard():
            model, optimizer, run, group = first()
            losses = run(slice(5))
            if group is None or 0 in group.ranks:
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": 5}
                distributed.save_state_dict(state, folder, group)
        distributed.barrier()
        with unique_name.guard():
            model, optimizer, run, group = second()
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": 0}
            distributed.load_state_dict(state, folder, group)
            optimizer.set_state_dict(state["optimizer"])
            losses += run(slice(state["step"], None))
    return assert_same(Run(mean_over_ranks(losses), whole_weights(model)), train_alone(tied=True))


check(
    2,
    one_to_tensor=(alone, partial(with_fleet, mp_degree=2)),
    stage3_to_one=(partial(in_shards, "p_g_os", 2), alone),
    tensor_to_stage1=(partial(with_fleet, mp_degree=2), partial(with_fleet, sharding_degree=2)),
)(resume)
check(
    4,
    two_to_four=(partial(in_shards, "os_g", 2), partial(in_shards, "p_g_os", 4)),
    four_to_two=(partial(with_fleet, dp_degree=2, mp_degree=2), partial(in_shards, "p_g_os", 2)),
    two_stages_to_four=(partial(with_fleet, pp_degree=2, mp_degree=2), partial(with_fleet, pp_degree=4)),
)(resume)


@check(2, stage2_to_3=("os_g", "p_g_os"), stage3_to_1=("p_g_os", "os"))
def whole_files(first: str, second: str) -> str:
    with shared_folder() as folder:
        model, optimizer, run, _ = in_shards(first, 2)
        losses = run(slice(5))
        distributed.sharding.save_group_sharded_model(model, folder, optimizer)
        model, optimizer, run, _ = in_shards(second, 2)
        model.set_state_dict(paddle.load(f"{folder}/model.pdmodel"))
        optimizer.set_state_dict(paddle.load(f"{folder}/model.pdopt"))
        losses += run(slice(5, None))
    return assert_same(Run(mean_over_ranks(losses), weights_of(model)), train_alone(tied=True))


@check()
def unmarked_parts() -> None:
    with shared_folder() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        state = {"same": paddle.ones([2, 2]), "part": paddle.full([2, 2], distributed.get_rank())}
        distributed.save_state_dict(state, folder)
    assert ["values of part" in str(x.message) for x in caught if "The ranks" in str(x.message)] == [True]
