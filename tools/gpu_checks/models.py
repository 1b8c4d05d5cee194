"""Whole steps and a predictor, timed against the same models written by hand in torch."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

import paddle_compat as paddle
from paddle_compat import inference, nn, static
from paddle_compat._core.state import state
from paddle_compat._executor.host_traffic import HostTraffic
from paddle_compat.distributed.passes import new_pass
from paddle_compat.kernels.race import seconds_per_call

from .machine import Machine
from .training import on_gpu

Step = Callable[[], object]


class _Bottleneck(torch.nn.Module):
    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        self.path = torch.nn.Sequential(
            *(_convolution(before, width, 1, 1), torch.nn.ReLU(True)),
            *(_convolution(width, width, 3, stride), torch.nn.ReLU(True)),
            _convolution(width, 4 * width, 1, 1),
        )
        self.shortcut = (
            torch.nn.Identity() if before == 4 * width else _convolution(before, 4 * width, 1, stride)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out: torch.Tensor = self.path(x).add_(self.shortcut(x)).relu_()
        return out


def _convolution(before: int, after: int, size: int, stride: int) -> torch.nn.Module:
    conv = torch.nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return torch.nn.Sequential(conv, torch.nn.BatchNorm2d(after))


def _resnet_50() -> torch.nn.Module:
    layers, before = [_convolution(3, 64, 7, 2), torch.nn.ReLU(True), torch.nn.MaxPool2d(3, 2, 1)], 64
    for width, count in (64, 3), (128, 4), (256, 6), (512, 3):
        for i in range(count):
            layers.append(_Bottleneck(before, width, 2 if i == 0 and width > 64 else 1))
            before = 4 * width
    head = torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(before, 1000)
    return torch.nn.Sequential(*layers, *head)


def _training(network: Any, optimizer: Any, x: Any) -> Step:
    def step() -> None:
        network(x).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def _compared(machine: Machine, title: str, ours: Step, theirs: Step, goal: float | None = None) -> str:
    """Our calls and waits are counted on one more step."""
    rounds, calls, warm = (1, 1, 0) if machine.dry_run else (7, 10, 4)
    for step in [ours, theirs] * warm:
        step()
    times = [
        [seconds_per_call(step, machine.device, calls) for step in (ours, theirs)] for _ in range(rounds)
    ]
    speed, seconds = statistics.median(b / a for a, b in times), statistics.median(a for a, _ in times)
    with HostTraffic(machine.device.type) as traffic:
        ours()
    mark = f", short of {goal}" if goal and speed < goal else ""
    counts = f"{traffic.calls} calls to kernels, {len(traffic.waits)} of them on or for the host"
    return f"{title}: {seconds * 1e3:.2f} ms, {speed:.2f} times torch's speed{mark}; {counts}"


def _steps(machine: Machine, images: torch.Tensor, resnets: tuple[Any, torch.nn.Module]) -> Iterator[str]:
    ours, theirs = resnets
    yield _compared(
        *(machine, "ResNet-50 step"),
        _training(
            ours, paddle.optimizer.Momentum(1e-4, parameters=ours.parameters()), paddle.to_tensor(images)
        ),
        _training(theirs, torch.optim.SGD(theirs.parameters(), 1e-4, 0.9), images),
    )
    (*batch, width), depth = ((2, 3, 24), 1) if machine.dry_run else ((16, 128, 768), 6)
    x = torch.randn(*batch, width, device=machine.device)
    ours = nn.TransformerEncoder(nn.TransformerEncoderLayer(width, 12, 4 * width), depth)
    layer = torch.nn.TransformerEncoderLayer(width, 12, 4 * width, batch_first=True, device=machine.device)
    theirs = torch.nn.TransformerEncoder(layer, depth)
    yield _compared(
        *(machine, "Transformer step"),
        _training(ours, paddle.optimizer.AdamW(1e-4, parameters=ours.parameters()), paddle.to_tensor(x)),
        _training(theirs, torch.optim.AdamW(theirs.parameters(), 1e-4), x),
    )


def _fused_step(machine: Machine, replays: bool) -> str:
    """The linear layers of Paddle's `fuse_gemm_epilogue` test, in a fused program."""
    *batch, width = (2, 3, 8) if machine.dry_run else (64, 128, 768)
    x, sizes = torch.randn(*batch, width, device=machine.device), (width, 4 * width, width, width)

    def layers(space: Any) -> Any:
        return space.Sequential(
            *(y for pair in zip(sizes, sizes[1:]) for y in (space.Linear(*pair), space.ReLU()))
        )

    main, startup, theirs = static.Program(), static.Program(), layers(torch.nn).to(machine.device)
    feed, executor = {"x": paddle.to_tensor(x)}, static.Executor()
    with state.changed(static=True, replays=replays), static.scope_guard(static.Scope()):
        with static.program_guard(main, startup):
            paddle.optimizer.Adam(1e-5).minimize(layers(nn)(static.data("x", list(x.shape))).square().mean())
        new_pass("fuse_gemm_epilogue").apply([main], [startup])
        executor.run(startup)
        title = "Fused static step" + ", as a CUDA graph" * replays
        rival = _training(theirs, torch.optim.Adam(theirs.parameters(), 1e-5), x)
        return _compared(machine, title, lambda: executor.run(main, feed), rival, goal=1.2)


def _predictions(machine: Machine, image: np.ndarray, resnets: tuple[Any, torch.nn.Module]) -> Iterator[str]:
    ours, theirs = resnets[0], resnets[1].eval()
    ours.eval()
    rival = torch.no_grad()(lambda: theirs(torch.from_numpy(image).to(machine.device)).cpu().numpy())
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(ours, f"{folder}/model", [static.InputSpec(image.shape)])
        for replays in (False,) if machine.dry_run else (False, True):
            config = inference.Config(folder)
            config.enable_use_gpu()
            with state.changed(replays=replays):
                predictor, title = inference.create_predictor(config), ", as a CUDA graph" * replays
                yield _compared(
                    machine,
                    f"ResNet-50 predictor{title}",
                    lambda run=predictor.run: run([image])[0].numpy(),  # type: ignore[misc]
                    rival,
                )


def speed(machine: Machine) -> Iterator[str]:
    """A missed goal is marked, and doesn't fail the check."""
    images = torch.randn((2, 3, 8, 8) if machine.dry_run else (32, 3, 224, 224), device=machine.device)
    with on_gpu(machine):
        resnets = paddle.vision.models.resnet50(), _resnet_50().to(machine.device)
        yield from _steps(machine, images, resnets)
        yield from (_fused_step(machine, replays) for replays in (False, True))
        yield from _predictions(machine, images[:1].cpu().numpy(), resnets)
