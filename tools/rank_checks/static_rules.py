"""Static strategies that change the maths, each against its rule written out for one process."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import paddle_compat as paddle
from paddle_compat import distributed, nn

from .comparison import TOLERANCE, Run, assert_same, share, weights_of
from .registry import check
from .static_job import Job
from .transformer import Transformer, batches

Arrays = dict[str, np.ndarray]
RATE = 0.1
SGD = partial(paddle.optimizer.SGD, RATE)


def _gradients(model: Any, weights: Arrays, batch: Any, factor: float = 1.0) -> tuple[float, Arrays]:
    """The loss at these weights, and the gradients of `factor` times it."""
    for parameter in model.parameters():
        parameter.set_value(weights[parameter.name].astype(parameter.numpy().dtype))
    loss = model(*map(paddle.to_tensor, batch)).astype("float32")
    grads = paddle.grad(loss * factor, model.parameters())
    return loss.item(), {p.name: grad.numpy() for p, grad in zip(model.parameters(), grads)}


def _half(batch: Any, index: int) -> list[np.ndarray]:
    return [share(array, index, 2) for array in batch]


def _train(update: Callable[[int, str, np.ndarray, np.ndarray], np.ndarray]) -> Run:
    model, losses = Transformer(), []
    weights = weights_of(model)
    for step, batch in enumerate(batches(), 1):
        loss, grads = _gradients(model, weights, batch)
        weights = {name: update(step, name, w, grads[name]).astype("float32") for name, w in weights.items()}
        losses.append(loss)
    return Run(losses, weights)


@check(data=(1,), sharding=(2,))
def lamb(shards: int) -> str:
    first, second = defaultdict[str, Any](float), defaultdict[str, Any](float)

    def update(step: int, name: str, weight: np.ndarray, grad: np.ndarray) -> np.ndarray:
        first[name], second[name] = 0.9 * first[name] + 0.1 * grad, 0.999 * second[name] + 0.001 * grad**2
        direction = first[name] / (1 - 0.9**step) / (np.sqrt(second[name] / (1 - 0.999**step)) + 0.01)
        direction += 0 if name.endswith(".b") else 0.05 * weight
        sizes = np.linalg.norm(weight), np.linalg.norm(direction)
        return weight - 0.02 * (sizes[0] / sizes[1] if all(sizes) else 1) * direction

    options = {"lamb": True, "lamb_configs": {"lamb_weight_decay": 0.05, "exclude_from_weight_decay": [".b"]}}
    job = Job(shards=shards, options=options, optimizer=partial(paddle.optimizer.Adam, 0.02, epsilon=0.01))
    return assert_same(job.train(), _train(update))


@check()
def lars() -> str:
    velocity = defaultdict[str, Any](float)

    def update(step: int, name: str, weight: np.ndarray, grad: np.ndarray) -> np.ndarray:
        size, slope = np.linalg.norm(weight), np.linalg.norm(grad)
        trust = 0.05 * size / (slope + 0.01 * size) if size and slope else 1
        velocity[name] = 0.9 * velocity[name] + RATE * trust * (grad + 0.01 * weight)
        return weight - velocity[name]

    options = {"lars": True, "lars_configs": {"lars_coeff": 0.05, "lars_weight_decay": 0.01}}
    job = Job(options=options, optimizer=partial(paddle.optimizer.Momentum, RATE, 0.9))
    return assert_same(job.train(), _train(update))


def _local_sgd(job: Job, is_due: Callable[[int, float], bool]) -> str:
    model, losses = Transformer(), []
    copies = [weights_of(model)] * 2
    for step, batch in enumerate(batches(), 1):
        results = [_gradients(model, weights, _half(batch, i)) for i, weights in enumerate(copies)]
        copies = [{k: w[k] - RATE * grads[k] for k in w} for w, (_, grads) in zip(copies, results)]
        losses.append((results[0][0] + results[1][0]) / 2)
        if is_due(step, losses[-1]):
            copies = [{name: (weight + copies[1][name]) / 2 for name, weight in copies[0].items()}] * 2
    run = job.train()
    return assert_same(run, Run(losses, copies[job.index]))


def _periodic(stages: int) -> str:
    options = {"localsgd": True, "localsgd_configs": {"k_steps": 3, "begin_step": 2}}
    return _local_sgd(Job(stages, options=options, optimizer=SGD), lambda step, _: step in (1, 2, 5, 8))


@check()
def localsgd() -> str:
    return _periodic(1)


@check(4)
def localsgd_pipeline() -> str:
    return _periodic(2)


@check()
def adaptive_localsgd() -> str:
    losses, due = list[float](), [1, 4]

    def is_due(step: int, loss: float) -> bool:
        losses.append(loss)
        if step == due[-1]:
            due.append(step + int(np.ceil(np.sqrt(3 * loss / losses[0]))))
        return step in due

    options = {"adaptive_localsgd": True, "adaptive_localsgd_configs": {"init_k_steps": 3, "begin_step": 1}}
    return _local_sgd(Job(options=options, optimizer=SGD), is_due)


def _step_by_step(
    job: Job, rule: Callable[[Arrays, Any], Run], tolerances: Any = (TOLERANCE, TOLERANCE)
) -> str:
    """Rules that round amplify last-bit differences, so each step of the rule starts from the job's weights.

    The tolerances are for the loss and for the weights.
    """

    def gathered(value: Any) -> list[Any]:
        distributed.all_gather_object(everyone := list[Any](), value)
        return everyone

    def whole() -> Arrays:
        return {name: weight for each in gathered(job.weights()) for name, weight in each.items()}

    job.build()
    before, worst = whole(), np.zeros(2)
    for step, batch in enumerate(batches()):
        wanted = rule(before, batch)
        loss, before = np.nanmean(gathered(job.step(batch))), whole()
        errors = {name: abs(before[name] - weight).max() for name, weight in wanted.weights.items()}
        name = max(errors, key=lambda name: np.nan_to_num(errors[name], nan=np.inf))
        found = np.array([abs(loss - wanted.losses[0]), errors[name]])
        assert (found <= tolerances).all(), f"At step {step}, the loss and {name} are off by {found}."
        worst = np.maximum(worst, found)
    return f"each step's loss within {worst[0]:.0e}, weights within {worst[1]:.0e}"


def _with_products(product: Callable[..., Any]) -> Any:
    """Inside, the model's matrix products are `product(x, y, transpose_y=...)`."""
    linear = patch.object(nn.Linear, "forward", lambda self, x: product(x, self.weight) + self.bias)
    return lambda function: linear(patch.object(paddle, "matmul", product)(function))


def _descended(weights: Arrays, results: list[tuple[float, Arrays]], scale: float = 1.0) -> Run:
    """`results` are the two halves' losses, and their terms of the gradient times `scale`."""
    (one, first), (other, second) = results
    sums = {name: (first[name] + second[name]).astype("float32") / scale for name in weights}
    return Run([(one + other) / 2], {name: weight - RATE * sums[name] for name, weight in weights.items()})


@check(data=(1,), sharding=(2,))
def qat(shards: int) -> str:
    """Each replica keeps its own moving average for each activation."""
    model, matmul = Transformer(), paddle.matmul
    averages = defaultdict[Any, Any](lambda: (paddle.ones([1]), paddle.ones([1])))
    place = [0, 0]

    def rounded(x: Any) -> Any:
        scale = x.detach().abs().max(0 if x.persistable else None)
        if not x.persistable:
            place[1] += 1
            total, count = averages[tuple(place)]
            total, count = averages[tuple(place)] = 0.9 * total + scale, 0.9 * count + 1
            scale = total / count
        steps = paddle.to_tensor(np.rint((x.detach() * (127 / scale)).numpy()).clip(-128, 127))
        return steps * scale / 127 + (x - x.detach())

    @_with_products(lambda x, y, **flags: matmul(rounded(x), rounded(y), **flags))
    def half(weights: Arrays, batch: Any, index: int) -> tuple[float, Arrays]:
        place[:] = index, 0
        return _gradients(model, weights, _half(batch, index), 0.5)

    job = Job(shards=shards, options={"qat": True}, optimizer=SGD)
    return _step_by_step(job, lambda w, batch: _descended(w, [half(w, batch, i) for i in range(2)]))


#: The first step overflows, in some gradients only, and every rank must skip it.
_SCALING = {"init_loss_scaling": 2.0**21, "decr_every_n_nan_or_inf": 1, "decr_ratio": 2.0**-9}
_NOT_PRODUCTS = "elementwise_add scale softmax transpose2 reshape2 split gelu layer_norm".split()


def _scaled_rule(half: Callable[..., tuple[float, Arrays]]) -> Callable[[Arrays, Any], Run]:
    scales = [_SCALING["init_loss_scaling"]]

    def rule(weights: Arrays, batch: Any) -> Run:
        with np.errstate(all="ignore"):
            run = _descended(
                weights, [half(weights, _half(batch, i), scales[-1] / 2) for i in range(2)], scales[-1]
            )
        if all(np.isfinite(weight).all() for weight in run.weights.values()):
            assert len(scales) > 1, "The first step should overflow."
            return run
        scales.append(scales[-1] * _SCALING["decr_ratio"])
        return Run(run.losses, weights)

    return rule


@check(data=(1, 1), sharding=(1, 2), pipeline=(2, 1))
def amp(stages: int, shards: int) -> str:
    """Products are float16, and the rest float32."""
    matmul = paddle.matmul

    def product(x: Any, y: Any, **flags: Any) -> Any:
        return matmul(x.astype("float16"), y.astype("float16"), **flags).astype("float32")

    options = {"amp": True, "amp_configs": {**_SCALING, "custom_black_list": _NOT_PRODUCTS}}
    rule = _scaled_rule(_with_products(product)(partial(_gradients, Transformer())))
    return _step_by_step(Job(stages, shards, options=options, optimizer=SGD), rule)


@check(data=(Job(),), sharding=(Job(shards=2),), pipeline=(Job(stages=2),), tensor=(Job(parts=2),))
def pure_fp16(job: Job) -> str:
    """The model is float16 but for its norms, and float32 master weights take the updates."""
    job.options = {"amp": True, "amp_configs": {**_SCALING, "use_pure_fp16": True, "use_fp16_guard": False}}
    job.optimizer, model = SGD, paddle.amp.decorate(Transformer(), level="O2")
    # The loss is float16, whose numbers near 3 are 2e-3 apart.
    result = _step_by_step(job, _scaled_rule(partial(_gradients, model)), (4e-3, 1e-4))
    assert any(value.dtype == "float16" for value in job.held().values())
    return result


@check(data=(1,), sharding=(2,))
def fp16_allreduce(shards: int) -> str:
    model = Transformer()

    def rule(weights: Arrays, batch: Any) -> Run:
        results = [_gradients(model, weights, _half(batch, i), 0.5) for i in range(2)]
        return _descended(
            weights, [(loss, {k: g.astype("float16") for k, g in gs.items()}) for loss, gs in results]
        )

    return _step_by_step(Job(shards=shards, options={"fp16_allreduce": True}, optimizer=SGD), rule)
