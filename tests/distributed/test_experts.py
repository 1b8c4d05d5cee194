import pytest

import paddle_compat as paddle
from paddle_compat.distributed import ProcessMesh, Replicate, Shard
from paddle_compat.distributed.auto_parallel import api, moe_utils, recompute
from paddle_compat.distributed.models.moe import utils

t = paddle.to_tensor


def test_tokens_are_counted_grouped_and_limited():
    numbers = t([[0, 2], [0, 2], [-1, 1]])
    counts = utils._number_count(numbers, 4)
    assert counts.tolist() == [2, 1, 2, 0]
    assert utils._assign_pos(numbers, counts.cumsum()).tolist() == [2, 0, 5, 3, 1]
    assert utils._limit_by_capacity(t([1, 2, 2, 8, 3, 6]), t([5, 5, 5]), 2).tolist() == [1, 2, 2, 4, 3, 3]
    kept = utils._prune_gate_by_capacity(t([1, 3, 3, 3, 3, -1, 1]), t([0, 1, 1, 3]), 4, 1)
    assert kept.tolist() == [1, 3, 3, 3, -1, -1, -1]


def test_a_weak_second_choice_is_dropped():
    chosen = t([[0, 1], [1, 0]])
    assert utils._random_routing(chosen, t([[0.6, 0.4], [0.9, 0.1]]), t([0.5, 0.5])).tolist() == [
        [0, 1],
        [1, -1],
    ]
    with pytest.raises(RuntimeError, match="topk=2"):
        utils._random_routing(chosen, chosen, chosen, 3)


def test_a_mesh_splits_into_one_for_each_expert():
    mesh = ProcessMesh([[0, 1, 2], [3, 4, 5]], ["dp", "ep"])
    assert [part.process_ids for part in api.split_mesh(mesh, -1)] == [[0, 3], [1, 4], [2, 5]]
    assert moe_utils._cal_local_shape([4, 6], mesh, [Replicate(), Shard(1)]) == [4, 2]


def test_a_marked_function_runs_again_in_the_backward_pass():
    calls, x = [], t([3.0], stop_gradient=False)
    recompute(lambda x: calls.append(1) or x * x)(x).backward()
    assert (len(calls), x.grad.tolist()) == (2, [6])
