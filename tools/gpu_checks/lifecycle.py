"""A model's whole life on the GPU, from DataLoader to predictor, against the same program on the CPU."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

import paddle_compat as paddle
from paddle_compat import inference, io, nn, static
from paddle_compat._core.place import as_place, on_place

from .machine import Machine
from .training import assert_close, on_gpu

#: cuDNN convolves in TF32, which keeps as many digits as float16.
TOLERANCE = 5e-3
_IMAGES = np.random.RandomState(0).randn(16, 3, 12, 12).astype("float32")


def train_save_serve(machine: Machine) -> Iterator[str]:
    with on_gpu(machine), tempfile.TemporaryDirectory() as folder:
        paddle.seed(0)
        paddle.save(_network().state_dict(), f"{folder}/start.pdparams")
        results = {}
        for device in ("cpu", "gpu"):
            with on_place(as_place(device)):
                net = _network()
                net.set_state_dict(paddle.load(f"{folder}/start.pdparams"))
                _train(net, workers=0 if machine.dry_run or device == "cpu" else 2)
                net.eval()
                out = net(paddle.to_tensor(_IMAGES))
                assert out.place == as_place(device), f"The result is on {out.place}, not the {device}"
                results[device] = [out.numpy()]
        yield assert_close("training", results["gpu"], results["cpu"], TOLERANCE)

        paddle.jit.save(net, f"{folder}/model", [static.InputSpec([None, *_IMAGES.shape[1:]], name="x")])
        loaded = paddle.jit.load(f"{folder}/model")(paddle.to_tensor(_IMAGES))
        yield assert_close("jit.load", [loaded.numpy()], results["gpu"], TOLERANCE)
        for precision in (None, inference.PrecisionType.Float32, inference.PrecisionType.Half):
            config = inference.Config(folder)
            if precision is not None:
                config.enable_use_gpu(100, 0, precision)
            predictor = inference.create_predictor(config)
            predictor.get_input_handle("x").copy_from_cpu(_IMAGES)
            predictor.run()
            served = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
            label = f"predictor, {'CPU' if precision is None else precision.name}"
            yield assert_close(label, [served], results["gpu"], TOLERANCE)

        saved = paddle.get_rng_state()
        first = nn.functional.dropout(paddle.rand([64])).numpy()
        paddle.set_rng_state(saved)
        np.testing.assert_array_equal(nn.functional.dropout(paddle.rand([64])).numpy(), first)
        yield "a restored random state repeats its draws"


def _network() -> Any:
    features = [nn.Conv2D(3, 8, 3, bias_attr=False), nn.BatchNorm2D(8), nn.Tanh(), nn.AvgPool2D(2)]
    return nn.Sequential(*features, nn.Flatten(), nn.Linear(200, 4))


class _Images(io.Dataset):
    def __len__(self) -> int:
        return len(_IMAGES)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        return _IMAGES[index], np.array([index % 4], "int64")


def _train(net: Any, workers: int) -> None:
    schedule, clip = paddle.optimizer.lr.StepDecay(0.1, 2), nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.Momentum(schedule, parameters=net.parameters(), grad_clip=clip)
    for images, labels in io.DataLoader(_Images(), batch_size=4, num_workers=workers):
        assert images.place == net.parameters()[0].place, f"The batch is on {images.place}"
        nn.functional.cross_entropy(net(images), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
