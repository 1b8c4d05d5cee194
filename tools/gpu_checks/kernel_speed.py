"""The kernels' speed against unfused torch, cuBLASLt and `torch.compile`, as ratios from one run.

The work is that of one layer inside a stack of them. "forward" is gemm + bias + tanh GELU, the one GELU
that cuBLASLt has. "step" also keeps the preactivation, and computes dX through the previous layer's
GELU, dW and dBias. torch exposes only cuBLASLt's bias epilogue for that, so its GELUs are separate there.
"""

import functools
import itertools
import statistics
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from paddle_compat import kernels
from paddle_compat.kernels.race import seconds_per_call

from .machine import Machine, kernel_path

Work = Callable[..., Sequence[Tensor | None]]

SHAPES = ((8192, 768, 3072), (8192, 3072, 768), (4096, 4096, 4096))  # M, K, N
GOALS = {"unfused": 1.15, "cuBLASLt": 0.95}

_gelu = functools.partial(torch.nn.functional.gelu, approximate="tanh")


def unfused_forward(x: Tensor, w: Tensor, bias: Tensor) -> Sequence[Tensor]:
    return [_gelu(x @ w + bias)]


def cublaslt_forward(x: Tensor, w: Tensor, bias: Tensor) -> Sequence[Tensor]:
    return [torch._addmm_activation(bias, x, w, use_gelu=True)]


def fused_forward(x: Tensor, w: Tensor, bias: Tensor) -> Sequence[Tensor]:
    return [kernels.gemm_epilogue_forward(x, w, bias, "gelu_tanh", False)[0]]


def unfused_step(x: Tensor, w: Tensor, bias: Tensor, dout: Tensor, z_in: Tensor) -> Sequence[Tensor]:
    return _finish_step(x @ w + bias, x, w, dout, z_in)


def cublaslt_step(x: Tensor, w: Tensor, bias: Tensor, dout: Tensor, z_in: Tensor) -> Sequence[Tensor]:
    return _finish_step(torch.addmm(bias, x, w), x, w, dout, z_in)


def fused_step(x: Tensor, w: Tensor, bias: Tensor, dout: Tensor, z_in: Tensor) -> Sequence[Tensor | None]:
    return [
        *kernels.gemm_epilogue_forward(x, w, bias, "gelu_tanh", True),
        *kernels.gemm_epilogue_backward(dout, x, w, input_activation="gelu_tanh", input_preactivation=z_in),
    ]


def benchmark(machine: Machine) -> Iterator[str]:
    """Fails only if the contenders disagree. A missed goal is marked, since it is a finding, not a fault."""
    yield "Speed-up of each path over each rival (rival's time / ours), as the median of interleaved rounds."
    yield f"* marks a Triton step under its goal: {GOALS}"
    shapes = ((32, 16, 48),) if machine.dry_run else SHAPES
    for (m, k, n), dtype in itertools.product(shapes, (torch.float16, torch.bfloat16)):
        torch.manual_seed(0)
        sizes = [(m, k), (k, n), (n,), (m, n), (m, k)]
        operands = [torch.randn(size, device=machine.device, dtype=dtype) for size in sizes]
        operands[1] /= k**0.5
        jobs: list[tuple[str, int, Sequence[Tensor], Work, Work, Work]] = [
            ("forward", 1, operands[:3], unfused_forward, cublaslt_forward, fused_forward),
            ("step", 3, operands, unfused_step, cublaslt_step, fused_step),
        ]
        for job, products, arguments, unfused, cublaslt, fused in jobs:
            torch.compiler.reset()
            # Inductor on a CPU would need a C++ compiler, and most of a minute.
            compiled = torch.compile(
                unfused, dynamic=False, backend="eager" if machine.dry_run else "inductor"
            )
            rivals = {"unfused": unfused, "cuBLASLt": cublaslt, "torch.compile": compiled}
            times = _measure(machine, {**rivals, "triton": fused, "auto": fused}, arguments)
            yield f"{m}x{k}x{n} {dtype} {job}"
            for path in ("triton", "auto"):
                seconds = statistics.median(times[path])
                goals = GOALS if (path, job) == ("triton", "step") else {}
                ratios = "  ".join(_ratio(name, times[name], times[path], goals) for name in rivals)
                teraflops = 2 * products * m * k * n / seconds / 1e12
                yield f"  {path:6} {seconds * 1e3:7.3f} ms {teraflops:4.0f} TFLOP/s  {ratios}"


def _finish_step(z: Tensor, x: Tensor, w: Tensor, dout: Tensor, z_in: Tensor) -> Sequence[Tensor]:
    dx = torch.ops.aten.gelu_backward(dout @ w.t(), z_in, approximate="tanh")
    return [_gelu(z), z, dx, x.t() @ dout, dout.sum(0)]


def _measure(
    machine: Machine, contenders: dict[str, Work], arguments: Sequence[Tensor]
) -> dict[str, list[float]]:
    rounds, calls = (2, 1) if machine.dry_run else (9, 20)
    expected = contenders["unfused"](*arguments)
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            call = functools.partial(work, *arguments)
            with kernel_path("triton" if name == "triton" else "auto"):
                if not times[name]:
                    _check_agreement(name, call(), expected)  # Also compiles and tunes.
                times[name].append(seconds_per_call(call, machine.device, calls))
    return times


def _check_agreement(name: str, results: Sequence[Tensor | None], expected: Sequence[Tensor | None]) -> None:
    for index, (got, want) in enumerate(zip(results, expected, strict=True)):
        assert got is not None and want is not None
        # The unfused ops round three times on the way to an output, and a contender at least once.
        bound = 4 * torch.finfo(want.dtype).eps * want.abs().max().item()
        if not (error := (got.float() - want.float()).abs().max().item()) <= bound:
            raise AssertionError(
                f"{name}: output {index} is {error:.3g} from unfused torch, over {bound:.3g}"
            )


def _ratio(rival: str, theirs: list[float], ours: list[float], goals: dict[str, float]) -> str:
    ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
    median = statistics.median(ratios)
    mark = "*" if median < goals.get(rival, 0) else " "
    return f"{rival} {median:.2f}{mark}({min(ratios):.2f}-{max(ratios):.2f})"
