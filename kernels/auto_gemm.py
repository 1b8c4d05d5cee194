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
    if not _can_race(x, w):
        return torch_gemm.forward(x, w, bias, activation, keep)
    key = _key(("forward", activation, keep), x, w, bias)
    if not (chosen := _fastest.known(key)):
        entrants: list[Implementation] = [torch_gemm.forward, ops.forward]
        if torch_gemm.suits_cublaslt(x, bias, activation, keep):
            entrants.insert(1, torch_gemm.forward_cublaslt)
        chosen = _race(key, x.device, entrants, lambda way: way(x, w, bias, activation, keep)[: 1 + keep])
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
    key, entrants = _key(job, x, w, bias), [torch_gemm.differentiable, ops.differentiable]
    chosen = _fastest.known(key) or _race(key, x.device, entrants, step)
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

    operands, key = (dout, x, w, activation, z), _key(("backward", activation), x, w, dout, z)

    def choice(*needs: bool) -> Implementation:
        entrants: list[Implementation] = [torch_gemm.backward, ops.backward]
        if not (needs[0] or needs[1]):
            return entrants[0]
        job = key, needs
        return _fastest.known(job) or _race(job, x.device, entrants, lambda way: way(*operands, *needs))

    for_dx, for_dw = choice(need_dx, False, False), choice(False, need_dw, need_dbias)
    if for_dx is for_dw:
        dx, dw, dbias = for_dx(*operands, need_dx, need_dw, need_dbias)
    else:
        dx = for_dx(*operands, need_dx, False, False)[0]
        _, dw, dbias = for_dw(*operands, False, need_dw, need_dbias)
    return dx, dw, dbias


def _can_race(x: Tensor, w: Tensor) -> bool:
    """False for small products, and under a tracer or transform, which would record the trials."""
    return is_eager(x, w) and x.numel() * w.shape[1] >= SMALLEST_RACE


def _key(job: Hashable, x: Tensor, *others: Tensor | None) -> Hashable:
    precision = x.dtype is torch.float32 and torch.backends.cuda.matmul.fp32_precision
    return job, x.device, x.dtype, precision, operand_kind(x), *map(operand_kind, others)


def _race(
    key: Hashable,
    device: torch.device,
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

    return _fastest.winner(key, device, lambda: entrants, trial, withdraws)


def _check_agreement(results: list[Tensor], expected: list[Tensor]) -> None:
    """Triton compiles on the user's machine, for GPUs and in releases that we have never run."""

    def greatest(tensor: Tensor) -> float:
        # The paths round at different points, so only one of them may overflow.
        return float(tensor.nan_to_num(0, 0, 0).abs_().max())

    error = max(greatest(got - want) for got, want in zip(results, expected, strict=True))
    if error > _GROSS_ERROR * max(map(greatest, expected)):
        raise RuntimeError(f"its result is {error:.3g} from torch's")
