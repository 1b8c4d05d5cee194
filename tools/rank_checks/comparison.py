"""Training in one process, and comparing a job with it."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn

from .transformer import Transformer, batches

TOLERANCE = 1e-5


class Run(NamedTuple):
    #: Each step's loss over the whole batch.
    losses: list[float]
    #: The final values of the parameters that this rank has, whole and by name.
    weights: dict[str, np.ndarray]


def adamw(parameters: Any = None) -> Any:
    """Sensitive to a wrong factor in the gradients: epsilon is large, and only some steps are clipped."""
    clip = nn.ClipGradByGlobalNorm(1.2)
    return paddle.optimizer.AdamW(0.02, epsilon=0.01, parameters=parameters, grad_clip=clip)


def weights_of(model: Any) -> dict[str, np.ndarray]:
    return {parameter.name: parameter.numpy() for parameter in model.parameters()}


def share(array: np.ndarray, index: int, count: int) -> np.ndarray:
    """One replica's rows of a batch."""
    return np.split(array, count)[index]


def mean_over_ranks(losses: list[float]) -> list[float]:
    distributed.all_gather_object(gathered := list[Any](), losses)
    return np.mean(gathered, 0).tolist()


def train(
    model: Any, optimizer: Any, index: int = 0, count: int = 1, steps: slice = slice(None)
) -> list[float]:
    """The usual dygraph loop, as replica `index` of `count`. Gives this replica's losses."""
    losses = []
    for batch in list(batches())[steps]:
        loss = model(*(paddle.to_tensor(share(array, index, count)) for array in batch))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())
    return losses


@cache
def train_alone(make_optimizer: Callable[[Any], Any] = adamw, tied: bool = False) -> Run:
    """The whole model on whole batches, with no communication. Call it in dygraph mode."""
    model = Transformer(tied=tied)
    return Run(train(model, make_optimizer(model.parameters())), weights_of(model))


def assert_same(run: Run, alone: Run, tolerance: float = TOLERANCE) -> str:
    """Every rank calls this. Between them, they must have every parameter."""
    np.testing.assert_allclose(run.losses, alone.losses, rtol=0, atol=tolerance, err_msg="losses")
    errors = {}
    for name, weight in run.weights.items():
        wanted = alone.weights[name]
        assert (weight.shape, weight.dtype) == (wanted.shape, wanted.dtype), name
        np.testing.assert_allclose(weight, wanted, rtol=0, atol=tolerance, err_msg=name)
        errors[name] = float(abs(weight - wanted).max())
    distributed.all_gather_object(gathered := list[Any](), errors)
    missing = alone.weights.keys() - {name for each in gathered for name in each}
    assert not missing, f"No rank has {sorted(missing)}."
    worst = max(error for each in gathered for error in each.values())
    return f"losses within {abs(np.subtract(run.losses, alone.losses)).max():.0e}, weights within {worst:.0e}"
