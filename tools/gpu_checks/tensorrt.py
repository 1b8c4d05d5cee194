"""A predictor with TensorRT against the same model on torch."""

import importlib.util
import tempfile
from collections.abc import Iterator

import numpy as np

import paddle_compat as paddle

from .machine import Machine, Skipped


def predictor(machine: Machine) -> Iterator[str]:
    if machine.dry_run or not importlib.util.find_spec("torch_tensorrt"):
        raise Skipped("it needs a GPU and `pip install 'paddle_compat[tensorrt]'`")
    inference, model = paddle.inference, paddle.vision.models.resnet18()
    model.eval()
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(model, f"{folder}/model", [paddle.static.InputSpec([None, 3, None, None], name="x")])
        for precision, tolerance in (
            (inference.PrecisionType.Float32, 5e-3),
            (inference.PrecisionType.Half, 3e-2),
        ):
            config = inference.Config(folder)
            config.enable_use_gpu(100, machine.device.index or 0)
            plain = inference.create_predictor(config)
            config.enable_tensorrt_engine(precision_mode=precision)
            config.set_trt_dynamic_shape_info(
                {"x": [1, 3, 64, 64]}, {"x": [8, 3, 256, 256]}, {"x": [4, 3, 224, 224]}
            )
            fast = inference.create_predictor(config)
            for shape in ((1, 3, 96, 128), (8, 3, 224, 224)):
                x = np.random.default_rng(0).standard_normal(shape, "float32")
                wanted, got = (side.run([x])[0].numpy() for side in (plain, fast))
                error = np.abs(got - wanted).max() / np.abs(wanted).max()
                yield f"{precision.name} {shape}: relative error {error:.1e}"
                if not error < tolerance:
                    raise AssertionError(f"The error is above {tolerance}.")
