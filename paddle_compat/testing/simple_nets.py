"""Small static classifiers, and a batch for them. Each network returns its mean loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import tensor
from .._core.tensor import Tensor
from ..fluid import layers
from ..nn.initializer import Constant


def _loss(features: Tensor, label: Tensor, classes: int) -> Tensor:
    return tensor.mean(layers.cross_entropy(layers.fc(features, classes, act="softmax"), label))


def _hidden(x: Tensor, width: int) -> Tensor:
    return layers.fc(x, width, bias_attr=Constant(1.0), act="relu")


def _label() -> Tensor:
    return layers.data("label", [1], dtype="int64")


def simple_fc_net_with_inputs(img: Tensor, label: Tensor, class_num: int = 10) -> Tensor:
    return _loss(_hidden(_hidden(img, 100), 100), label, class_num)


def batchnorm_fc_with_inputs(img: Tensor, label: Tensor, class_num: int = 10) -> Tensor:
    first = layers.batch_norm(_hidden(img, 200))
    return _loss(layers.batch_norm(_hidden(first, 200)), label, class_num)


def simple_fc_net(use_feed: Any = None) -> Tensor:
    return simple_fc_net_with_inputs(layers.data("image", [784]), _label())


def fc_with_batchnorm(use_feed: Any = None) -> Tensor:
    return batchnorm_fc_with_inputs(layers.data("image", [784]), _label())


def bow_net(
    use_feed: Any,
    dict_dim: int,
    is_sparse: bool = False,
    emb_dim: int = 128,
    hid_dim: int = 128,
    hid_dim2: int = 96,
    class_dim: int = 2,
) -> Tensor:
    """A bag of words: the sum of a text's embeddings, then two tanh layers."""
    words, label = layers.data("words", [1], dtype="int64", lod_level=1), _label()
    features = layers.tanh(
        layers.sequence_pool(layers.embedding(words, [dict_dim, emb_dim], is_sparse), "sum")
    )
    for width in (hid_dim, hid_dim2):
        features = layers.fc(features, width, act="tanh")
    return _loss(features, label, class_dim)


def init_data(
    batch_size: int = 32, img_shape: Sequence[int] = (784,), label_range: int = 9
) -> tuple[np.ndarray, np.ndarray]:
    """The same images and labels at every call. It seeds NumPy's global generator, as tests expect."""
    np.random.seed(5)
    images = np.random.random((batch_size, *img_shape)).astype(np.float32)
    return images, np.random.randint(label_range, size=(batch_size, 1), dtype=np.int64)
