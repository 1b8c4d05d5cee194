"""The small transformer that every strategy trains, in either mode, and its data."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import nn

VOCAB, WIDTH, HEAD, LENGTH, BLOCKS, BATCH, STEPS = 20, 16, 4, 6, 2, 8, 10


def batches(steps: int = STEPS) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Token ids of shape `[BATCH, LENGTH]`, and labels of shape `[BATCH, LENGTH, 1]`."""
    for ids in np.random.RandomState(0).randint(VOCAB, size=(steps, BATCH, LENGTH)).astype("int64"):
        yield ids, (ids + np.roll(ids, 1, 1) % 2)[..., None] % VOCAB


def first_value(name: str, *shape: int) -> np.ndarray:
    """A parameter's whole starting value, which depends on its name alone."""
    return np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.2, shape).astype("float32")


def attr(name: str, value: np.ndarray) -> Any:
    return paddle.ParamAttr(name, nn.initializer.Assign(value))


class Parts:
    """Makes the layers that tensor parallelism splits. A check of it overrides these."""

    def linear(self, name: str, inputs: int, outputs: int) -> Any:
        weight, bias = f"{name}.w", f"{name}.b"
        return nn.Linear(
            inputs,
            outputs,
            attr(weight, first_value(weight, inputs, outputs)),
            attr(bias, first_value(bias, outputs)),
        )

    def column(self, name: str, inputs: int, outputs: int) -> Any:
        """A linear layer whose result may be a part of the last axis."""
        return self.linear(name, inputs, outputs)

    def row(self, name: str, inputs: int, outputs: int) -> Any:
        """A linear layer that takes a `column` layer's result."""
        return self.linear(name, inputs, outputs)

    def embedding(self, name: str, rows: int, width: int) -> Any:
        return nn.Embedding(rows, width, weight_attr=attr(name, first_value(name, rows, width)))

    def logits(self, x: Any, table: Any) -> Any:
        return paddle.matmul(x, table, transpose_y=True)

    def loss(self, logits: Any, labels: Any) -> Any:
        return nn.functional.cross_entropy(logits, labels)


WHOLE = Parts()


def norm(name: str) -> Any:
    return nn.LayerNorm(WIDTH, weight_attr=f"{name}.w", bias_attr=f"{name}.b")


class Embeddings(nn.Layer):
    def __init__(self, parts: Parts = WHOLE) -> None:
        super().__init__()
        self.words = parts.embedding("words", VOCAB, WIDTH)
        positions = attr("positions", first_value("positions", LENGTH, WIDTH))
        self.positions = self.create_parameter([LENGTH, WIDTH], positions)

    def forward(self, ids: Any) -> Any:
        return self.words(ids) + self.positions


class Block(nn.Layer):
    def __init__(self, index: int, parts: Parts = WHOLE) -> None:
        super().__init__()
        name = f"block{index}"
        self.norm1, self.norm2 = norm(f"{name}.norm1"), norm(f"{name}.norm2")
        self.qkv = parts.column(f"{name}.qkv", WIDTH, 3 * WIDTH)
        self.mix = parts.row(f"{name}.mix", WIDTH, WIDTH)
        self.up = parts.column(f"{name}.up", WIDTH, 4 * WIDTH)
        self.down = parts.row(f"{name}.down", 4 * WIDTH, WIDTH)

    def forward(self, x: Any) -> Any:
        qkv = self.qkv(self.norm1(x))
        heads = qkv.shape[-1] // (3 * HEAD)
        q, k, v = paddle.split(qkv.reshape([0, 0, heads, 3 * HEAD]).transpose([0, 2, 1, 3]), 3, axis=-1)
        weights = nn.functional.softmax(paddle.matmul(q, k, transpose_y=True) * HEAD**-0.5)
        x = x + self.mix(paddle.matmul(weights, v).transpose([0, 2, 1, 3]).reshape([0, 0, heads * HEAD]))
        return x + self.down(nn.functional.gelu(self.up(self.norm2(x))))


class Transformer(nn.Layer):
    """Gives the loss. With `tied`, the logits come from the word embeddings."""

    def __init__(self, parts: Parts = WHOLE, tied: bool = False) -> None:
        super().__init__()
        self.parts, self.embeddings = parts, Embeddings(parts)
        self.blocks = nn.LayerList([Block(index, parts) for index in range(BLOCKS)])
        self.norm = norm("norm")
        self.head = None if tied else parts.column("head", WIDTH, VOCAB)

    def loss(self, x: Any, labels: Any) -> Any:
        """From the last block's result."""
        x, table = self.norm(x), self.embeddings.words.weight
        return self.parts.loss(self.parts.logits(x, table) if self.head is None else self.head(x), labels)

    def forward(self, ids: Any, labels: Any) -> Any:
        x = self.embeddings(ids)
        for block in self.blocks:
            x = block(x)
        return self.loss(x, labels)
