import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat import static as S
from paddle_compat.distributed import fleet, passes
from paddle_compat.nn import functional as F
from sample_table import wave

pytestmark = pytest.mark.usefixtures("static")

FUSED = {
    "fuse_elewise_add_act": "fused_elemwise_add_activation",
    "fuse_bn_act": "fused_batch_norm_act",
    "fuse_bn_add_act": "fused_bn_add_activation",
}


def train(names, layout="NCHW", **options):
    """The op types, and three steps' losses and inner values followed by all that the scope holds."""
    main, startup, scope = S.Program(), S.Program(), S.Scope()
    paddle.seed(1)
    with S.program_guard(main, startup), paddle.utils.unique_name.guard():

        def normed(x):
            return nn.BatchNorm2D(3, data_format=layout)(
                nn.Conv2D(3, 3, 1, data_format=layout, bias_attr=False)(x)
            )

        first = normed(S.data("x", [None, 3, 3, 3]))
        hidden = F.relu(first)
        total = normed(hidden) + normed(hidden)
        block = F.relu(total)
        seen_twice = nn.Linear(3, 3)(paddle.tanh(nn.Linear(3, 3)(block)))
        loss = (F.sigmoid(seen_twice) * seen_twice).mean()
        test = main.clone(for_test=True)
        strategy = fleet.DistributedStrategy()
        strategy.recompute_configs = {"checkpoints": [hidden.name, block.name, loss.name]}
        strategy.amp_configs = {"init_loss_scaling": 64}
        for name, value in options.items():
            setattr(strategy, name, value)
        fleet.init(is_collective=True).distributed_optimizer(paddle.optimizer.SGD(0.5), strategy).minimize(
            loss
        )
    passes.PassManager([passes.new_pass(name) for name in names]).apply([main, test], [startup, startup])
    executor, feed = S.Executor(), {"x": wave(4, 3, 3, 3).astype("float32")}
    executor.run(startup, scope=scope)
    runs = [(main, [loss]), (main, [loss, first, total]), (main, [loss]), (test, [loss])]
    values = [x for program, fetches in runs for x in executor.run(program, feed, fetches, scope=scope)]
    values += [scope.load(name).cpu().numpy() for name in sorted(scope.local_var_names())]
    return [op.type for op in main.global_block().ops], values


@pytest.mark.parametrize(
    ("names", "counts", "options"),
    [
        (["fuse_elewise_add_act"], [2], {}),
        (["fuse_bn_act"], [1], {"layout": "NHWC"}),
        (["fuse_bn_add_act"], [1], {"layout": "NHWC", "amp": True}),
        (list(FUSED), [1, 1, 1], {}),
        (list(FUSED), None, {"recompute": True}),
    ],
)
def test_fused_programs_train_as_plain_ones_do(names, counts, options):
    (types, got), (_, want) = train(names, **options), train([], **options)
    for end in ("", "_grad") if counts else ():
        assert [types.count(FUSED[name] + end) for name in names] == counts
    for one, other in zip(got, want, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-6)
