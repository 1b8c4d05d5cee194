from small_net import BATCHES, Net

import paddle_compat as paddle
from paddle_compat import fluid


def weights_read(program):
    return [op.input("Filter")[0] for op in program.global_block().ops if "conv2d" in op.type]


def test_the_older_tracer_gives_a_layers_program():
    net, x = Net(), paddle.to_tensor(BATCHES[0])
    tracer = fluid.framework._dygraph_tracer()._get_program_desc_tracer()
    with fluid.dygraph.base.program_desc_tracing_guard(True):
        out = net(x)
        description, feeds, fetches, _ = tracer.create_program_desc([x], "feed_", [out], "fetch_", "t_")
    program = fluid.Program()
    program.desc = description
    program.blocks = [fluid.framework.Block(program, 0)]
    program._sync_with_cpp()
    assert weights_read(program) == [net.conv.weight.name, net.depthwise.weight.name]
    assert (feeds, program.global_block().var(fetches[0]).shape) == (["feed_0"], (4, 3))


def test_a_dygraph_layer_records_into_a_program_under_the_guard():
    net = Net()
    paddle.enable_static()
    with fluid.dygraph.base._to_static_mode_guard_(True):
        out = net(paddle.static.data("x", [1, 3, 6, 6]))
    assert weights_read(out.block.program) == [net.conv.weight.name, net.depthwise.weight.name]
