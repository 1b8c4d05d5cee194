"""What one process can show of dygraph hybrid jobs. `tools/rank_checks` runs them on several."""

import copy
import importlib

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import distributed, nn
from paddle_compat.distributed import fleet
from paddle_compat.distributed.fleet import meta_parallel as mp
from paddle_compat.distributed.fleet.topology import topology_of


def strategy_of(**configs):
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = configs
    return strategy


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        ({"dp_degree": 2, "mp_degree": 3}, "multiply to 4 ranks.*dp_degree=2 x .*mp_degree=3 is 6"),
        ({"pp_degree": 3}, "multiply to 4 ranks.*pp_degree=3"),
        ({"mp_degree": 0}, "mp_degree must be 1 or more"),
        ({"mp_degree": 2, "order": ["dp", "pp"]}, "has no 'mp'"),
        ({"order": ["dp", "tp"]}, "may name each"),
    ],
)
def test_degrees_that_do_not_fit(configs, message):
    with pytest.raises(ValueError, match=message):
        topology_of(strategy_of(**configs).hybrid_configs, 4)


def test_init_checks_the_degrees_of_a_lone_rank():
    with pytest.raises(ValueError, match="don't multiply to 1 ranks"):
        fleet.Fleet().init(is_collective=True, strategy=strategy_of(mp_degree=2))


def test_order_places_the_ranks():
    configs = strategy_of(mp_degree=2, order=["mp", "dp", "sharding", "pp"]).hybrid_configs
    assert topology_of(configs, 4).get_comm_list("model") == [[0, 2], [1, 3]]


def test_nested_configs(tmp_path):
    strategy = strategy_of(pp_configs={"delay_scale_loss": True})
    strategy.hybrid_configs["mp_configs"].sync_mode = "average"
    strategy.save_to_prototxt(tmp_path / "strategy")
    (loaded := fleet.DistributedStrategy()).load_from_prototxt(tmp_path / "strategy")
    assert loaded.hybrid_configs == copy.deepcopy(strategy).hybrid_configs != strategy_of().hybrid_configs
    with pytest.raises(AttributeError, match="sync_param"):
        strategy.hybrid_configs = {"mp_configs": {"sync_params": False}}


@pytest.mark.parametrize(
    ("count", "parts", "method", "bounds"),
    [
        (11, 4, "uniform", [0, 2, 5, 8, 11]),
        (7, 2, "uniform", [0, 3, 7]),
        (9, 2, "layer:relu", [0, 4, 9]),
        (5, 2, [0, 1], [0, 1, 5]),
    ],
)
def test_segments(count, parts, method, bounds):
    layers = [mp.LayerDesc(nn.ReLU if index % 2 else nn.Tanh) for index in range(count)]
    assert mp.SegmentLayers(layers, parts, method).do_segment() == bounds


@pytest.mark.parametrize("method", ["layer:Linear", "layer:ReLU", "even", [0, 2, 1], [1, 2]])
def test_bad_segments(method):
    with pytest.raises(ValueError, match="seg_method"):
        mp.SegmentLayers([nn.ReLU()] * 3, 2, method).do_segment()


def test_a_pipeline_of_one_stage_is_the_whole_model(tmp_path):
    def build():
        logits = lambda layer, x: paddle.matmul(x, layer.weight, transpose_y=True)  # noqa: E731
        first, last = (mp.SharedLayerDesc("words", nn.Embedding, f, "weight", 5, 3) for f in (None, logits))
        return mp.PipelineLayer([first, paddle.tanh, mp.LayerDesc(nn.Linear, 3, 3), last], num_stages=1)

    model, other, ids = build(), build(), paddle.to_tensor([1, 2])
    assert list(model.state_dict()) == ["shared_layers.words.weight", "2.weight", "2.bias"]
    np.testing.assert_array_equal(model(ids).numpy(), other(ids).numpy())
    model.state_dict()["2.bias"].set_value(paddle.ones([3]))
    model.save_state_dict(tmp_path)
    other.set_state_dir(tmp_path)
    np.testing.assert_array_equal(model(ids).numpy(), other(ids).numpy())


def test_named_random_streams():
    tracker = mp.RNGStatesTracker()
    paddle.seed(3)
    wanted = paddle.rand([2]).numpy(), paddle.rand([2]).numpy()
    tracker.add("own", 3)
    paddle.seed(3)
    for expected in wanted:
        with tracker.rng_state("own"):
            np.testing.assert_array_equal(paddle.rand([2]).numpy(), expected)
    np.testing.assert_array_equal(paddle.rand([2]).numpy(), wanted[0])
    with pytest.raises(ValueError, match="seed 3"):
        tracker.add("other", 3)
    with pytest.raises(ValueError, match="no random stream 'other'"), tracker.rng_state("other"):
        pass


def test_a_group_made_by_hand_for_one_rank():
    alone, x = distributed.communication.group.Group(0, None, [0]), paddle.ones([1])
    distributed.all_reduce(x, group=alone)
    assert (alone.rank, alone.nranks, x.item()) == (0, 1, 1)


def test_process_mesh():
    mesh = distributed.ProcessMesh([[0, 1], [2, 3]], ["x", "y"])
    assert (mesh[:, 1].process_ids, mesh[:, 1].dim_names, mesh[0][1].dim_names) == ([1, 3], ["x"], ["d0"])
    assert mesh.get_mesh_with_dim("y").process_ids == [0, 2, 1, 3]
    assert [mesh.get_submesh_with_dim(name).process_ids for name in "xy"] == [[0, 2], [0, 1]]
    assert distributed.ProcessMesh([[0]], ["x", "y"]).get_group("y").ranks == [0]
    assert distributed.DistAttr(mesh, ["y", None]).placements == [
        distributed.Replicate(),
        distributed.Shard(0),
    ]
    with pytest.raises(ValueError, match="has rank 3, but the job has 1"):
        distributed.shard_tensor([1.0], mesh, [])
    with pytest.raises(ValueError, match="distinct"):
        distributed.ProcessMesh([0, 0])


@pytest.mark.parametrize("level", ["os", "os_g", "p_g_os"])
def test_sharding_on_one_rank(level):
    layer = nn.Linear(1, 1, nn.initializer.Constant(3.0), False)
    optimizer = paddle.optimizer.SGD(1.0, layer.parameters())
    with pytest.raises(NotImplementedError, match="offload"):
        distributed.sharding.group_sharded_parallel(layer, optimizer, level, offload=True)
    model, optimizer, _ = distributed.sharding.group_sharded_parallel(layer, optimizer, level)
    (loss := model(paddle.ones([1, 1]))).backward()
    optimizer.minimize(loss)
    assert model.weight.item() == 2


@pytest.mark.parametrize(
    "path",
    """fleet.layers.mpu.mp_ops:_c_identity fleet.meta_parallel.parallel_layers:SharedLayerDesc
    fleet.meta_optimizers.dygraph_optimizer.hybrid_parallel_optimizer:HybridParallelOptimizer
    fleet.meta_optimizers.dygraph_optimizer.dygraph_sharding_optimizer:DygraphShardingOptimizer
    fleet.meta_parallel.sharding.group_sharded_optimizer_stage2:GroupShardedOptimizerStage2
    fleet.meta_parallel.sharding.group_sharded_utils:GroupShardedScaler fleet.model:PipelineParallel
    fleet.utils.hybrid_parallel_util:fused_allreduce_gradients collective:_c_concat
    communication.group:_get_global_group""".split(),
)
def test_paths_that_toolkits_import(path):
    module, name = path.split(":")
    assert callable(getattr(importlib.import_module(f"paddle.distributed.{module}"), name))
