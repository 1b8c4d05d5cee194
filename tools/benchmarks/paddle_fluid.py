"""Training steps of fluid 1.x programs, on 48 sequences of 3 to 30 words. Python 3.7 runs this too."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddle import fluid
from paddle.fluid import layers

from .inputs import RATE, weight

_LENGTHS = [3 + i * 11 % 28 for i in range(48)]


def _recurrent(words: Any) -> Any:
    rnn = layers.DynamicRNN()
    with rnn.block():
        word, state = rnn.step_input(words), rnn.memory(shape=[48])
        out = layers.fc([word, state], 48, act="tanh")
        rnn.update_memory(state, out)
        rnn.output(out)
    return rnn()


def program(code: str) -> Any:
    main, startup, scope, place = fluid.Program(), fluid.Program(), fluid.Scope(), fluid.CPUPlace()
    with fluid.program_guard(main, startup):
        ids, tags = (fluid.data(name, [None, 1], "int64", lod_level=1) for name in ("ids", "tags"))
        names = {"fluid": fluid, "layers": layers, "recurrent": _recurrent, "tags": tags}
        out = eval(code, dict(names, words=layers.embedding(ids, [500, 48])))
        loss = layers.mean(layers.square(out))
        fluid.optimizer.SGD(RATE).minimize(loss)
    executor = fluid.Executor(place)
    executor.run(startup, scope=scope)
    for position, parameter in enumerate(main.global_block().all_parameters()):
        scope.find_var(parameter.name).get_tensor().set(weight(parameter.shape, position), place)
    counted = np.arange(sum(_LENGTHS), dtype="int64")[:, None] * 7
    feed = {
        name: fluid.create_lod_tensor(counted % below, [_LENGTHS], place)
        for name, below in (("ids", 500), ("tags", 12))
    }
    return lambda: executor.run(main, feed, [loss], scope=scope, use_program_cache=True)
