"""The expected values are what Paddle 2.6 gives for `fingerprint`."""

import zlib

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.utils import download
from paddle_compat.vision import models


def fingerprint(name, size, options):
    """A checksum of the state dict's keys, names and shapes, and the output for weights made from the keys."""
    model = getattr(models, name)(**{"num_classes": 2, **options})
    model.eval()
    weights = model.state_dict()
    for key, weight in weights.items():
        shape = list(weight.shape)
        noise = np.resize(
            np.random.RandomState(zlib.crc32(key.encode())).randn(1009).astype("float32"), shape
        )
        fan_in = noise.size / shape[0 if len(shape) != 2 else 1]
        weight.set_value(
            noise * (1.5 / fan_in) ** 0.5
            if len(shape) > 1
            else 0.1 * noise + ("_var" in key or "weight" in key)
        )
    image = np.random.RandomState(0).randn(1, 1 if name == "LeNet" else 3, size, size).astype("float32")
    with paddle.no_grad():
        outputs = paddle.utils.flatten(model(paddle.to_tensor(image)))
    layout = [(key, weight.name, list(weight.shape)) for key, weight in weights.items()]
    return zlib.crc32(repr(layout).encode()), sum(float(np.abs(x.numpy()).mean()) for x in outputs)


CASES = [
    ("LeNet", 28, {}, 1155293236, 11.3711),
    ("alexnet", 63, {"num_classes": 0}, 1127898475, 4.68401),
    ("vgg11", 32, {"num_classes": 0, "batch_norm": True}, 841156021, 0.199017),
    ("resnet18", 32, {}, 1031414867, 0.638852),
    ("resnext50_32x4d", 32, {}, 3341394568, 8.09499),
    ("mobilenet_v1", 32, {"scale": 0.25}, 2892124032, 0.0956172),
    ("mobilenet_v2", 32, {"scale": 0.5}, 1906720607, 0.227086),
    ("mobilenet_v3_small", 32, {}, 198335976, 0.191275),
    ("mobilenet_v3_large", 32, {"scale": 0.5}, 150040873, 0.209059),
    ("densenet121", 32, {}, 938702174, 0.0229287),
    ("googlenet", 224, {}, 60889177, 3.88757),
    ("inception_v3", 75, {}, 3160972127, 0.0641807),
    ("squeezenet1_0", 48, {}, 3029194224, 0.396632),
    ("squeezenet1_1", 48, {}, 1653431559, 0.170092),
    ("shufflenet_v2_x0_25", 32, {}, 2447309247, 0.216556),
]


@pytest.mark.parametrize(
    ("name", "size", "options", "layout", "output"), CASES, ids=[case[0] for case in CASES]
)
def test_models_are_paddles(name, size, options, layout, output):
    assert fingerprint(name, size, options) == (layout, pytest.approx(output, rel=1e-3))


def test_pretrained_weights_come_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path))
    with pytest.raises(RuntimeError, match="save it as .*SqueezeNet1_1_pretrained.pdparams"):
        models.squeezenet1_1(pretrained=True)
    first = models.squeezenet1_1()
    paddle.save(first.state_dict(), tmp_path / "SqueezeNet1_1_pretrained.pdparams")
    np.testing.assert_array_equal(models.squeezenet1_1(pretrained=True)._conv.weight, first._conv.weight)
