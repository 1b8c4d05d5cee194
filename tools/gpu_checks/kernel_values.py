"""The Triton kernels' values against float64."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from paddle_compat import kernels

from .machine import Machine, fp32_precision, kernel_path

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda z: z,
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "gelu_tanh": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
}


class Case(NamedTuple):
    dtype: torch.dtype
    activation: str
    shape: tuple[int, int, int]  # M, K, N
    transposed: bool = False
    precision: str = "ieee"


# Each case compiles every tiling anew, and that is where this check's time goes. The aligned shape has
# ragged tiles, suits TMA, splits dW, and gives a persistent program more than one tile.
_ALIGNED, _ODD = (4112, 784, 1552), (1031, 257, 515)
CASES = (
    Case(torch.float16, "gelu_tanh", _ALIGNED),
    Case(torch.bfloat16, "gelu_tanh", _ALIGNED),
    Case(torch.bfloat16, "gelu", _ALIGNED, transposed=True),
    Case(torch.float16, "relu", _ODD),
    Case(torch.float32, "gelu", _ODD, transposed=True),
    Case(torch.float32, "relu", _ALIGNED, precision="tf32"),
    Case(torch.float32, "none", (1, 1, 1)),
)


def every_plan(machine: Machine) -> Iterator[str]:
    """Every plan that the autotuner could pick, not only the one that wins on this GPU."""
    from triton.runtime.errors import OutOfResources

    from paddle_compat.kernels.launcher import Gemm, launch, plans

    for case in CASES:
        m, k, n = (size // 40 + 1 for size in case.shape) if machine.dry_run else case.shape
        x, w, bias, dout, z = _operands(machine, case.dtype, m, k, n)
        if case.transposed:
            x, w = x.t().contiguous().t(), w.t().contiguous().t()
        activate = ACTIVATIONS[case.activation]
        exact_z = x.double() @ w.double() + bias.double()
        leaf = z.double().requires_grad_()
        (exact_dx,) = torch.autograd.grad(activate(leaf), leaf, dout.double() @ w.double().t())
        z_in = None if case.activation == "none" else z
        passes = [
            (
                Gemm("forward", x, w, x.new_empty(m, n), case.activation, bias, z_out=x.new_empty(m, n)),
                {"out": activate(exact_z), "z_out": exact_z},
            ),
            (
                Gemm("backward_dx", dout, w.t(), x.new_empty(m, k), case.activation, z_in=z_in),
                {"out": exact_dx},
            ),
            (
                Gemm("backward_dw", x.t(), dout, x.new_empty(k, n), column_sums=x.new_empty(n)),
                {"out": x.double().t() @ dout.double(), "column_sums": dout.double().sum(0)},
            ),
        ]
        shares, too_big = [], 0
        with fp32_precision(case.precision):
            for gemm, expected in passes:
                for plan in plans(gemm):
                    try:
                        for _ in range(1 if machine.dry_run else 2):  # A second launch takes a shorter way.
                            for field in expected:
                                getattr(gemm, field).fill_(torch.nan)
                            launch(gemm, plan)
                    except OutOfResources:
                        too_big += 1
                        continue
                    for field, exact in expected.items():
                        label = f"{case}, {gemm.role}.{field}, {plan}"
                        shares.append(
                            _compare(label, getattr(gemm, field), exact, gemm.a.shape[1], case.precision)
                        )
        notes = " transposed" * case.transposed + " tf32" * (case.precision == "tf32")
        yield (
            f"{case.dtype} {case.activation} {m}x{k}x{n}{notes}: {len(shares)} outputs, "
            f"worst error {max(shares):.2f} of its bound, {too_big} plans too big for this GPU"
        )


def autograd(machine: Machine) -> Iterator[str]:
    """The public function and its gradients, on the Triton path and on whatever `auto` picks."""
    m, k, n = (37, 19, 23) if machine.dry_run else (4099, 515, 517)  # Large enough for `auto` to race.
    x, w, bias, dout, _ = _operands(machine, torch.float32, m, k, n)
    leaves = [t.double().requires_grad_() for t in (x, w, bias)]
    out = ACTIVATIONS["gelu"](leaves[0] @ leaves[1] + leaves[2])
    expected = [out.detach(), *torch.autograd.grad(out, leaves, dout.double())]
    for path in ("triton", "auto"):
        before = kernels.launch_counts()
        leaves = [t.detach().requires_grad_() for t in (x, w, bias)]
        with kernel_path(path), fp32_precision("ieee"):
            out = kernels.gemm_epilogue(leaves[0], leaves[1], leaves[2], "gelu")
            results = [out.detach(), *torch.autograd.grad(out, leaves, dout)]
        launches = {name: count - before[name] for name, count in kernels.launch_counts().items()}
        if path == "triton" and not all(launches.values()):
            raise AssertionError(f"A kernel was not launched: {launches}")
        named = zip(("out", "dx", "dw", "dbias"), results, expected, strict=True)
        worst = max(_compare(f"{path}, {name}", got, exact, max(m, k, n)) for name, got, exact in named)
        yield f"{path}: worst error {worst:.2f} of its bound, launches {launches}"


def over_32_bits(machine: Machine) -> Iterator[str]:
    """x and dX have more than 2^31 elements each. This takes 10 GiB."""
    m, k, n, chunk = (70, 16, 8, 32) if machine.dry_run else (2**21 + 4096, 1024, 64, 2**14)
    # Whole numbers keep a sum of two million terms exact in fp32.
    x, w, dout = (
        torch.empty(shape, dtype=torch.float16, device=machine.device).random_(-1, 2)
        for shape in [(m, k), (k, n), (m, n)]
    )
    with kernel_path("triton"):
        out, _ = kernels.gemm_epilogue_forward(x, w, None, "relu", False)
        dx, dw, dbias = kernels.gemm_epilogue_backward(dout, x, w, input_activation="relu")
    assert dx is not None and dw is not None and dbias is not None
    exact_dw, exact_dbias = (
        torch.zeros_like(w, dtype=torch.float64),
        torch.zeros_like(dbias, dtype=torch.float64),
    )
    for top in range(0, m, chunk):
        rows = slice(top, top + chunk)
        x_rows, dout_rows = x[rows].double(), dout[rows].double()
        _compare(f"out from row {top}", out[rows], (x_rows @ w.double()).relu(), 1)
        _compare(f"dx from row {top}", dx[rows], dout_rows @ w.double().t() * (x_rows > 0), 1)
        exact_dw += x_rows.t() @ dout_rows
        exact_dbias += dout_rows.sum(0)
    _compare("dw", dw, exact_dw, 1)
    _compare("dbias", dbias, exact_dbias, 1)
    yield f"{m}x{k}x{n}, with {x.numel():,} elements in x and in dX: out, dX, dW and dBias agree"


def _operands(machine: Machine, dtype: torch.dtype, m: int, k: int, n: int) -> list[Tensor]:
    """x, w, bias, dout and the preactivation of x."""
    torch.manual_seed(0)
    x, w, bias, dout, z = (
        torch.randn(s, device=machine.device) for s in [(m, k), (k, n), (n,), (m, n), (m, k)]
    )
    return [t.to(dtype) for t in (x, w / k**0.5, bias, dout, z)]


def _compare(label: str, actual: Tensor, exact: Tensor, terms: int, precision: str = "ieee") -> float:
    """Return the worst error as a share of its bound, and raise if it is over.

    The bound is one rounding to the dtype, plus an fp32 unit of the largest value for each term summed
    (tensor cores truncate their sums), plus TF32's truncation of both factors where that is on.
    """
    noise = max(terms, 16) * 2.0**-23 + (2.0**-9 if precision == "tf32" else 0.0)
    bound = exact.abs() * (torch.finfo(actual.dtype).eps / 2) + noise * exact.abs().max().clamp(min=1)
    share = ((actual.double() - exact).abs() / bound).max().item()
    if not share <= 1:
        raise AssertionError(f"{label}: the error is {share:.3g} times its bound")
    return share
