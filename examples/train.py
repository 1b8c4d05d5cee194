"""An ordinary Paddle 2 script, which trains a small network and exports it: `paddle-compat run examples/train.py`.

It learns which quarter of a picture is the brightest.
"""

import numpy as np

import paddle
import paddle.nn.functional as F
from paddle import nn


class Quarters(paddle.io.Dataset):
    def __len__(self):
        return 640

    def __getitem__(self, index):
        image, label = np.random.RandomState(index).randn(1, 8, 8).astype("float32"), index % 4
        top, left = 4 * (label // 2), 4 * (label % 2)
        image[0, top : top + 4, left : left + 4] += 1
        return image, label


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(1, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU(), nn.MaxPool2D(2)
        )
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(8 * 4 * 4, 4)

    def forward(self, images):
        return self.head(self.dropout(self.features(images).flatten(1)))


if __name__ == "__main__":
    paddle.seed(0)
    net = Net()
    optimizer = paddle.optimizer.Adam(0.005, parameters=net.parameters())
    for step, (images, labels) in enumerate(paddle.io.DataLoader(Quarters(), batch_size=16, shuffle=True), 1):
        loss = F.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % 10 == 0:
            print(f"step {step}: loss {float(loss):.3f}")
    paddle.jit.save(net, "out/model", input_spec=[paddle.static.InputSpec([None, 1, 8, 8], name="images")])
