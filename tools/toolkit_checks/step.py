"""One training step of a model, made repeatable, with whichever `paddle` this interpreter has."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import paddle

from . import Case
from .arrays import fixed_weight, noise, sketch


def image(*shape: int) -> Any:
    return paddle.to_tensor(noise("image", *shape))


def fix_randomness() -> None:
    """No seed gives both sides the same draws, so turn dropout off and take other draws from NumPy."""

    def sizes(shape: Any) -> list[int]:
        return [int(size) for size in shape]

    def uniform(shape: Any, dtype: Any = None, min: float = -1.0, max: float = 1.0, **_: Any) -> Any:
        return paddle.to_tensor(np.random.uniform(min, max, sizes(shape))).astype(dtype or "float32")

    def randn(shape: Any, dtype: Any = None, name: Any = None) -> Any:
        return paddle.to_tensor(np.random.standard_normal(sizes(shape))).astype(dtype or "float32")

    def randint(
        low: int = 0, high: Any = None, shape: Any = (1,), dtype: Any = None, name: Any = None
    ) -> Any:
        return paddle.to_tensor(np.random.randint(low, high, sizes(shape))).astype(dtype or "int64")

    def multinomial(x: Any, num_samples: int = 1, replacement: bool = False) -> Any:
        keys = np.random.exponential(size=x.shape) / np.maximum(x.numpy(), 1e-30)
        return paddle.to_tensor(np.argsort(keys, -1)[..., :num_samples].astype("int64"))

    def unchanged(x: Any, *args: Any, **kwargs: Any) -> Any:
        return x

    paddle.uniform, paddle.randn, paddle.randint = uniform, randn, randint
    paddle.rand = lambda shape, dtype=None, name=None: uniform(shape, dtype, 0.0, 1.0)
    paddle.randint_like = lambda x, low=0, high=None, dtype=None: randint(
        low, high, x.shape, dtype or x.dtype
    )
    paddle.multinomial = multinomial
    paddle.randperm = lambda n, dtype="int64": paddle.to_tensor(np.random.permutation(int(n))).astype(dtype)
    for name in ("dropout", "dropout2d", "dropout3d"):
        setattr(paddle.nn.functional, name, unchanged)
    paddle.nn.Dropout.forward = lambda self, x: x


def use_float64() -> None:
    """Make float64 of the parameters, inputs and casts that would be float32."""

    def widened(function: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            def widen(value: Any) -> Any:
                if isinstance(value, np.ndarray):
                    return value.astype("float64") if value.dtype == np.float32 else value
                named = isinstance(value, str | type(paddle.float32))
                return "float64" if named and value in ("float32", paddle.float32) else value

            return function(*map(widen, args), **{key: widen(value) for key, value in kwargs.items()})

        return call

    paddle.set_default_dtype("float64")
    one_hot = paddle.nn.functional.one_hot
    paddle.nn.functional.one_hot = lambda *args, **kwargs: one_hot(*args, **kwargs).astype("float64")
    functions = "to_tensor cast zeros ones full arange linspace eye create_parameter"
    for owner, names in (
        (paddle, functions),
        (paddle.Tensor, "astype cast set_value"),
        (paddle.nn.Layer, "create_parameter"),
    ):
        for name in names.split():
            setattr(owner, name, widened(getattr(owner, name)))


def set_weights(model: Any) -> None:
    for name, weight in model.named_parameters():
        if weight.dtype in (paddle.float32, paddle.float64):
            value = fixed_weight(name, tuple(weight.shape))
            weight.set_value(value.astype("float64") if weight.dtype == paddle.float64 else value)


def set_training(model: Any) -> None:
    """Training mode, but with stored batch statistics: those of a tiny batch magnify rounding errors."""
    model.train()
    for layer in model.sublayers(include_self=True):
        if hasattr(layer, "_variance"):
            layer.training = False
            layer._use_global_stats = True
        elif isinstance(layer, paddle.nn.Dropout | paddle.nn.Dropout2D | paddle.nn.Dropout3D):
            layer.training = False
        elif isinstance(getattr(layer, "dropout", None), float):
            layer.dropout = 0.0


def tensors(value: Any, path: str = "out") -> Iterator[tuple[str, Any]]:
    if isinstance(value, paddle.Tensor):
        yield path, value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from tensors(item, f"{path}[{key}]")


def sketches(named: Any) -> dict[str, dict]:
    return {name: sketch(np.asarray(tensor.numpy())) for name, tensor in named}


def train_step(case: Case) -> dict[str, dict[str, dict]]:
    """Sketches of the predictions, the training outputs, the gradients, and the weights after SGD."""
    model, record = case.model, {}
    set_weights(model)
    if case.predict:
        model.eval()
        with paddle.no_grad():
            record["prediction"] = sketches(tensors(case.predict()))
    set_training(model)
    outputs = dict(tensors(case.train()))
    record["output"] = sketches(outputs.items())
    terms = [
        (out * paddle.to_tensor(noise(name, *out.shape)).astype(out.dtype)).sum().astype("float32")
        for name, out in outputs.items()
        if not out.stop_gradient and out.dtype in (paddle.float32, paddle.float64)
    ]
    if not terms:
        raise ValueError("no output has a gradient")
    sum(terms[1:], terms[0]).backward()
    trained = {name: p for name, p in model.named_parameters() if not p.stop_gradient and p.grad is not None}
    record["gradient"] = sketches((name, p.grad) for name, p in trained.items())
    largest = max(float(np.linalg.norm(grad["values"])) for grad in record["gradient"].values())
    paddle.optimizer.SGD(0.01 / max(largest, 1e-20), parameters=list(trained.values())).step()
    record["weight"] = sketches(model.named_parameters())
    return record
