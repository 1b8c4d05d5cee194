import pytest

import paddle_compat as paddle
from paddle_compat.incubate import multiprocessing


@pytest.mark.cpu
def test_a_sent_tensor_shares_its_memory():
    sender, receiver = multiprocessing.Pipe()
    x, weight = paddle.zeros([2]), paddle.nn.Linear(1, 1).weight
    sender.send((x, weight))
    same, parameter = receiver.recv()
    same[0] = 3.0
    assert x.tolist() == [3, 0] and (parameter.name, parameter.stop_gradient) == (weight.name, False)
    with pytest.raises(RuntimeError, match="Detach"):
        sender.send(weight * 2)
