"""Linear regression, written as for Paddle 1.x: `paddle-compat run examples/fluid_regression.py`."""

import numpy as np

import paddle
import paddle.fluid as fluid


def samples():
    random = np.random.RandomState(0)
    for _ in range(2000):
        x = random.randn(3)
        yield x, x @ [2, -1, 0.5] + 4


x = fluid.layers.data("x", [3])
y = fluid.layers.data("y", [1])
prediction = fluid.layers.fc(x, 1, param_attr=fluid.ParamAttr(name="weight"))
loss = fluid.layers.mean(fluid.layers.square_error_cost(prediction, y))
fluid.optimizer.SGD(learning_rate=0.1).minimize(loss)

place = fluid.CPUPlace()
executor, feeder = fluid.Executor(place), fluid.DataFeeder([x, y], place)
executor.run(fluid.default_startup_program())
for batch in paddle.batch(samples, batch_size=20)():
    executor.run(feed=feeder.feed(batch))
print("weights:", *(f"{w:.2f}" for w in np.array(fluid.global_scope().find_var("weight").get_tensor())[:, 0]))
