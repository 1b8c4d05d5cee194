"""A GRU over sequences of different lengths, with LoD: `paddle-compat run examples/fluid_sequences.py`.

It learns whether a sequence's first word is odd.
"""

import numpy as np

import paddle
import paddle.fluid as fluid


def samples():
    random = np.random.RandomState(0)
    for _ in range(3200):
        words = random.randint(10, size=random.randint(1, 6))
        yield words, words[0] % 2


fluid.default_startup_program().random_seed = 1
words = fluid.layers.data("words", [1], dtype="int64", lod_level=1)
label = fluid.layers.data("label", [1], dtype="int64")
gates = fluid.layers.fc(fluid.layers.embedding(words, size=[10, 8]), 3 * 16)
last = fluid.layers.sequence_last_step(fluid.layers.dynamic_gru(gates, 16))
prediction = fluid.layers.fc(last, 2, act="softmax")
accuracy = fluid.layers.accuracy(prediction, label)
fluid.optimizer.Adam(0.03).minimize(fluid.layers.mean(fluid.layers.cross_entropy(prediction, label)))

place = fluid.CPUPlace()
executor, feeder = fluid.Executor(place), fluid.DataFeeder([words, label], place)
executor.run(fluid.default_startup_program())
for batch in paddle.batch(samples, batch_size=32)():
    (score,) = executor.run(feed=feeder.feed(batch), fetch_list=[accuracy])
print(f"accuracy on the last batch: {score[0]:.2f}")
