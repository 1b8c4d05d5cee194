"""The `auto` path on a GPU: races torch, cuBLASLt and Triton, then uses the winner."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import ops, torch_gemm
from .operands import is_eager
from .race import Race, operand_kind
from .torch_gemm import Gradients

Implementation = Callable[..., Any]
Results = Sequence[Tensor | None]

# A product of fewer multiply-adds ends on a GPU before Python could launch a Triton kernel.
SMALLEST_RACE = 2**30

# As a share of the greatest result: far above any rounding, and below what a miscompiled kernel gives.
_GROSS_ERROR = 0.05

_fastest: Race[Implementation] = Race()


def forward(x: Tensor, w: Tensor, bias: Tensor | None, activation: str, keep: bool) -> tuple[Tensor, Tensor]:
    chosen: Implementation = torch_gemm.forward
    if _can_race(x, w):
        entrants: list[Implementation] = [torch_gemm.forward, ops.forward]
        if torch_gemm.suits_cublaslt(x, bias, activation, keep):
            entrants.insert(1, torch_gemm.forward_cublaslt)
        job = ("forward", activation, keep)
        chosen = _choose(
            job, x, (w, bias), entrants, lambda way: way(x, w, bias, activation, keep)[: 1 + keep]
        )
    out, z = chosen(x, w, bias, activation, keep)
    return out, z


def differentiable(x: Tensor, w: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    """Races the forward and backward passes together, since the first commits us to the second."""
    if not _can_race(x, w):
        return torch_gemm.differentiable(x, w, bias, activation)

    def step(entrant: Implementation) -> Results:
        leaves = [None if t is None else t.detach().requires_grad_(t.requires_grad) for t in (x, w, bias)]
        # Hides the trial from the caller's hooks: checkpointing counts the tensors that are saved.
        with torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda saved: saved):
            out = entrant(*leaves, activation)
        wanted = [t for t in leaves if t is not None and t.requires_grad]
        return out.detach(), *torch.autograd.grad(out, wanted, out.detach())

    job = ("step", activation, x.requires_grad, w.requires_grad, bias is not None and bias.requires_grad)
    chosen = _choose(job, x, (w, bias), [torch_gemm.differentiable, ops.differentiable], step)
    out: Tensor = chosen(x, w, bias, activation)
    return out


def backward(
    dout: Tensor,
    x: Tensor,
    w: Tensor,
    activation: str,
    z: Tensor,
    need_dx: bool,
    need_dw: bool,
    need_dbias: bool,
) -> Gradients:
    """dX and dW are separate kernels, and each has a race of its own."""
    if not _can_race(x, w):
        return torch_gemm.backward(dout, x, w, activation, z, need_dx, need_dw, need_dbias)

    def compute(*needs: bool) -> Gradients:
        def run(entrant: Implementation) -> Gradients:
            dx, dw, dbias = entrant(dout, x, w, activation, z, *needs)
            return dx, dw, dbias

        if not (needs[0] or needs[1]):
            return run(torch_gemm.backward)
        job = ("backward", activation, needs)
        return run(_choose(job, x, (w, dout, z), [torch_gemm.backward, ops.backward], run))

    return compute(need_dx, False, False)[0], *compute(False, need_dw, need_dbias)[1:]


def _can_race(x: Tensor, w: Tensor) -> bool:
    """False for small products, and under a tracer or transform, which would record the trials."""
    return is_eager(x, w) and x.numel() * w.shape[1] >= SMALLEST_RACE


def _choose(
    job: Hashable,
    x: Tensor,
    others: tuple[Tensor | None, ...],
    entrants: list[Implementation],
    run: Callable[[Implementation], Results],
) -> Implementation:
    unchecked, expected = list(entrants), []

    def trial(entrant: Implementation) -> None:
        results = run(entrant)
        if entrant in unchecked:
            unchecked.remove(entrant)
            tensors = [result for result in results if result is not None]
            if entrant is entrants[0]:
                expected.extend(tensors)
            else:
                _check_agreement(tensors, expected)

    def withdraws(entrant: Implementation, error: Exception) -> bool:
        if entrant is entrants[0]:
            return False
        # Triton needs a C compiler and Python's headers at run time, which many machines lack.
        message = f"{entrant.__module__}.{entrant.__name__} failed, so this gemm will not use it: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return True

    key = (
        job,
        x.device,
        x.dtype,
        torch.backends.cuda.matmul.fp32_precision,
        *map(operand_kind, (x, *others)),
    )
    return _fastest.winner(key, x.device, lambda: entrants, trial, withdraws)


def _check_agreement(results: list[Tensor], expected: list[Tensor]) -> None:
    """Triton compiles on the user's machine, for GPUs and in releases that we have never run."""

    def greatest(tensor: Tensor) -> float:
        # The paths round at different points, so only one of them may overflow.
        return float(tensor.nan_to_num(0, 0, 0).abs_().max())

    error = max(greatest(got - want) for got, want in zip(results, expected, strict=True))
    if error > _GROSS_ERROR * max(map(greatest, expected)):
        raise RuntimeError(f"its result is {error:.3g} from torch's")
