"""The small modules of 1.x that programs call around their training. Expected values are Paddle 1.8.5's."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid.proto import framework_pb2

pytestmark = pytest.mark.usefixtures("static")


def run_on(meter, batches):
    exe = fluid.Executor()
    exe.run(fluid.default_startup_program())
    for batch in [batches[0], None, *batches]:
        if batch is None:
            meter.reset(exe)
            continue
        rows = [fluid.create_lod_tensor(np.array(ids)[:, None], [[2, 2]], fluid.CPUPlace()) for ids in batch]
        exe.run(feed=dict(zip(("guess", "truth"), rows)))
    return [value.item() for value in meter.eval(exe)]


def tags():
    return [fluid.data(name, [None, 1], "int64", lod_level=1) for name in ("guess", "truth")]


def test_edit_distances_add_up_since_the_reset():
    batches = [([1, 9, 3, 4], [1, 2, 3, 4]), ([1, 2, 3, 4], [1, 2, 3, 4])]
    assert run_on(fluid.evaluator.EditDistance(*tags()), batches) == [0.125, 0.25]


def test_chunks_add_up_since_the_reset():
    batches = [([0, 0, 0, 1], [0, 1, 0, 1]), ([0, 1, 2, 2], [0, 1, 2, 2])]
    meter = fluid.evaluator.ChunkEvaluator(*tags(), "IOB", 1)
    assert run_on(meter, batches) == pytest.approx([2 / 4, 2 / 3, 4 / 7])


def test_weighted_average():
    average = fluid.average.WeightedAverage()
    with pytest.raises(ValueError, match="nothing to average"):
        average.eval()
    average.add(2.0, 1)
    average.add(np.array([4.0]), 3)
    assert average.eval() == [3.5]


def test_trainers_get_a_batch_of_each_whole_round(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "2")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "0")
    assert list(fluid.contrib.reader.distributed_batch_reader(lambda: range(5))()) == [0, 2]


def test_a_programs_memory_ops_and_flops():
    fluid.layers.relu(fluid.layers.fc(fluid.data("x", [None, 4]), 64))
    program = fluid.default_main_program()
    assert fluid.contrib.memory_usage(program, 8) == (pytest.approx(6.3), pytest.approx(6.6), "KB")
    ops, pairs = fluid.contrib.op_freq_statistic(program)
    assert dict(ops) == {"mul": 1, "elementwise_add": 1, "relu": 1} and ("elementwise_add->relu", 1) in pairs
    assert paddle.hapi.static_flops.static_flops(program) == 5 * 64


def test_a_program_is_edited_as_a_protobuf(level):
    level("2.4")
    fluid.layers.scale(fluid.data("x", [None, 4], "float64"), 3.0)
    desc = fluid.default_main_program().desc
    message = framework_pb2.ProgramDesc.FromString(desc.serialize_to_string())
    (block,) = message.blocks
    tensor = next(var for var in block.vars if var.name == "x").type.lod_tensor.tensor
    assert (tensor.data_type, list(tensor.dims)) == (framework_pb2.VarType.FP64, [-1, 4])
    assert message.version.version == desc._version() == 2004002 and block.forward_block_idx == -1
    factor = next(attr for attr in block.ops[0].attrs if attr.name == "scale")
    assert factor.type == framework_pb2.FLOAT and framework_pb2.VarType.SPARSE_CSR == 31
    factor.f = 5
    assert (
        fluid.Program.parse_from_string(message.SerializeToString()).global_block().ops[0].attr("scale") == 5
    )


def test_collectives_of_one_rank_give_their_input():
    collective, x = fluid.layers.collective, fluid.data("x", [2])
    results = [collective._c_allgather(x, 1), collective._allreduce(x), collective._c_reducescatter(x, 1)]
    results.append(collective._c_broadcast(x * 1))
    values = fluid.Executor().run(feed={"x": np.float32([1, 2])}, fetch_list=results)
    assert np.array(values).tolist() == [[1, 2]] * 4
