"""Writes the samples beside this file. Run it with real Paddle 2.6."""

import os

import numpy as np

import paddle

assert paddle.__name__ == "paddle"
os.chdir(os.path.dirname(os.path.abspath(__file__)))
net = paddle.nn.Linear(2, 3)
net.weight.set_value(np.arange(6, dtype="float32").reshape(2, 3))
adam = paddle.optimizer.Adam(paddle.optimizer.lr.StepDecay(0.1, 1), parameters=net.parameters())
x = paddle.to_tensor([[1.0, -2.0]])
net(x).square().sum().backward()
adam.step()
adam.clear_grad()
paddle.save(net.state_dict(), "linear.pdparams")
paddle.save(adam.state_dict(), "linear.pdopt", protocol=2)
paddle.save(
    {"epoch": 3, "half": [x.astype("bfloat16")], "array": np.arange(2)}, "nested.pdparams", protocol=3
)
paddle.save(x, "tensor.bin", use_binary_format=True)
net(x).square().sum().backward()
adam.step()
print("The bias after one more step:", net.bias.numpy().tolist())
