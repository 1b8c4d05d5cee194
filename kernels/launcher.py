"""Tunes the kernel for a product, and launches it on a GPU or in the interpreter."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
import triton.language as tl
from torch import Tensor
from triton.runtime.errors import OutOfResources
from triton.tools.tensor_descriptor import TensorDescriptor

from .launches import record_launch
from .race import Race, layout, operand_kind
from .relaunch import Relaunch
from .tilings import INTERPRETER_TILING, Tiling, split_count, tilings
from .triton_gemm import DESCRIPTOR, POINTERS, TRANSPOSED_DESCRIPTOR, gemm_kernel

# Leaves room for the indices of a tile, or of a split, that hangs over the edge.
_NARROW_LIMIT = 2**31 - 2**16
# The interpreter plans as if for a small GPU, so that it takes the same branches as one.
_INTERPRETER_PROCESSORS = 4


class Gemm(NamedTuple):
    """One product. The fields after `role` are the kernel's operands of the same names."""

    role: str
    a: Tensor
    b: Tensor
    out: Tensor
    activation: str = "none"
    bias: Tensor | None = None
    z_out: Tensor | None = None
    z_in: Tensor | None = None
    column_sums: Tensor | None = None


class Plan(NamedTuple):
    tiling: Tiling
    splits: int = 1


@dataclass
class _Known:
    """What has been worked out for one exact layout. Doing so takes longer than many kernels run."""

    kind: Hashable = None
    launches: dict[Plan, Relaunch] = field(default_factory=dict)


_tuned: Race[Plan] = Race()


def run(gemm: Gemm) -> None:
    """Fill the product's outputs, by the plan that is fastest for operands of this kind."""
    if gemm.out.numel() == 0:
        return
    known = _known(gemm)
    if known.kind is None:
        operands = (gemm.a, gemm.b, gemm.bias, gemm.z_out, gemm.z_in, gemm.column_sums)
        job = (gemm.role, gemm.activation, gemm.a.device, gemm.a.dtype, _arithmetic(gemm), suits_tma(gemm))
        known.kind = (*job, *map(operand_kind, operands))
    plan = _tuned.known(known.kind) or _tuned.winner(
        known.kind,
        gemm.a.device,
        entrants=lambda: plans(gemm),
        run=lambda plan: launch(gemm, plan),
        withdraws=lambda _, error: isinstance(error, OutOfResources | torch.OutOfMemoryError),
    )
    if plan.splits == 1:
        _launch_kernel(gemm, plan, known)
    else:
        launch(gemm, plan)


def plans(gemm: Gemm) -> list[Plan]:
    """Every way to run this product on its device."""
    device = gemm.a.device
    if device.type == "cpu":
        return _plans_of(gemm, INTERPRETER_TILING)[:1]
    tma = torch.cuda.get_device_capability(device)[0] == 9 and suits_tma(gemm)
    return [plan for tiling in tilings(_arithmetic(gemm), tma) for plan in _plans_of(gemm, tiling)]


def launch(gemm: Gemm, plan: Plan) -> None:
    """Fill the product's outputs. Splits are summed in a fixed order, so the result is reproducible."""
    if plan.splits == 1:
        _launch_kernel(gemm, plan, _known(gemm))
        return
    partial = with_partial_outputs(gemm, plan.splits)
    _launch_kernel(partial, plan, _known(partial))
    for whole, parts in ((gemm.out, partial.out), (gemm.column_sums, partial.column_sums)):
        if whole is not None and parts is not None:
            whole.copy_(parts.view(plan.splits, *whole.shape).sum(0))


def with_partial_outputs(gemm: Gemm, splits: int) -> Gemm:
    """The same product, writing each split's share to fp32 buffers."""
    m, n = gemm.out.shape
    sums = None if gemm.column_sums is None else gemm.out.new_empty(splits * n, dtype=torch.float32)
    return gemm._replace(out=gemm.out.new_empty(splits * m, n, dtype=torch.float32), column_sums=sums)


def kernel_arguments(gemm: Gemm, plan: Plan) -> dict[str, Any]:
    tiling = plan.tiling
    a, a_access = _factor(gemm.a, tiling.m, tiling.k, tiling.tma)
    b, b_access = _factor(gemm.b, tiling.k, tiling.body, tiling.tma)
    wing = tiling.n - tiling.body
    z_strides = (0, 0) if gemm.z_in is None else gemm.z_in.stride()
    return {
        "a": a,
        "b": b,
        "b_wing": _factor(gemm.b, tiling.k, wing, tiling.tma)[0] if wing else None,
        "out": gemm.out,
        "bias": gemm.bias,
        "z_out": gemm.z_out,
        "z_in": gemm.z_in,
        "column_sums": gemm.column_sums,
        "m": gemm.a.shape[0],
        "n": gemm.b.shape[1],
        "k": gemm.a.shape[1],
        "splits": plan.splits,
        "a_row_stride": gemm.a.stride(0),
        "a_column_stride": gemm.a.stride(1),
        "b_row_stride": gemm.b.stride(0),
        "b_column_stride": gemm.b.stride(1),
        "out_row_stride": gemm.out.stride(0),
        "bias_stride": 0 if gemm.bias is None else gemm.bias.stride(0),
        "z_row_stride": z_strides[0],
        "z_column_stride": z_strides[1],
        "ACTIVATION": gemm.activation,
        "PRECISION": "tf32" if _arithmetic(gemm) == "tf32" else "ieee",
        "INDEX": tl.int64 if _needs_wide_offsets(gemm) else tl.int32,
        "A_ACCESS": a_access,
        "B_ACCESS": b_access,
        "PERSISTENT": tiling.tma,
        "TILE_M": tiling.m,
        "TILE_N": tiling.n,
        "TILE_K": tiling.k,
        "num_warps": tiling.warps,
        "num_stages": tiling.stages,
        "enable_fp_fusion": True,
    }


def suits_tma(gemm: Gemm) -> bool:
    """TMA wants 32-bit coordinates, and dense rows or columns that start on 16-byte boundaries."""
    for factor in (gemm.a, gemm.b):
        dense = factor if factor.stride(1) == 1 else factor.t()
        pitch = dense.stride(0)
        if dense.numel() == 0 or dense.stride(1) != 1 or pitch < dense.shape[1]:
            return False
        if dense.data_ptr() % 16 or pitch * dense.element_size() % 16:
            return False
    return not _needs_wide_offsets(gemm)


def _plans_of(gemm: Gemm, tiling: Tiling) -> list[Plan]:
    if gemm.role == "backward_dw":
        m, k = gemm.a.shape
        splits = split_count(tiling, m, gemm.b.shape[1], k, _processors(gemm.a.device))
        if splits > 1:
            return [Plan(tiling, splits), Plan(tiling)]
    return [Plan(tiling)]


def _known(gemm: Gemm) -> _Known:
    tensors = (gemm.a, gemm.b, gemm.out, gemm.bias, gemm.z_out, gemm.z_in, gemm.column_sums)
    job = (gemm.role, gemm.activation, gemm.a.device, gemm.a.dtype, gemm.out.dtype, _arithmetic(gemm))
    return _known_by_layout(job, *map(layout, tensors))


@functools.lru_cache(maxsize=1024)
def _known_by_layout(*_: Hashable) -> _Known:
    return _Known()


def _launch_kernel(gemm: Gemm, plan: Plan, known: _Known) -> None:
    if again := known.launches.get(plan):
        again(gemm.a, gemm.b, gemm.b, gemm.out, gemm.bias, gemm.z_out, gemm.z_in, gemm.column_sums)
    elif gemm.a.is_cuda:
        programs, arguments = _programs(gemm, plan), kernel_arguments(gemm, plan)
        with torch.cuda.device(gemm.a.device):
            compiled = gemm_kernel[(programs,)](**arguments)
            values = [arguments[name] for name in gemm_kernel.arg_names]
            known.launches[plan] = Relaunch(compiled, programs, values, gemm_kernel.arg_names.index("m"))
    else:
        from .interpreter import interpret

        interpret(_programs(gemm, plan), kernel_arguments(gemm, plan))
    record_launch(gemm.role)


def _programs(gemm: Gemm, plan: Plan) -> int:
    """One for each tile and each block of column sums, or for each processor if they are persistent."""
    (m, _), (_, n), tiling = gemm.a.shape, gemm.b.shape, plan.tiling
    items = (tiling.tiles(m, n) + (0 if gemm.column_sums is None else -(-n // tiling.body))) * plan.splits
    return min(items, _processors(gemm.a.device)) if tiling.tma else items


def _factor(matrix: Tensor, rows: int, columns: int, tma: bool) -> tuple[Any, int]:
    if not tma:
        return matrix, POINTERS.value
    if matrix.stride(1) == 1:
        return TensorDescriptor.from_tensor(matrix, [rows, columns]), DESCRIPTOR.value
    return TensorDescriptor.from_tensor(matrix.t(), [columns, rows]), TRANSPOSED_DESCRIPTOR.value


def _arithmetic(gemm: Gemm) -> str:
    if gemm.a.dtype != torch.float32:
        return "half"
    return "tf32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "ieee"


def _needs_wide_offsets(gemm: Gemm) -> bool:
    for tensor in (gemm.a, gemm.b, gemm.out, gemm.bias, gemm.z_in):
        if tensor is not None:
            axes = zip(tensor.shape, tensor.stride(), strict=True)
            if sum((size - 1) * max(stride, 1) for size, stride in axes) >= _NARROW_LIMIT:
                return True
    return False


def _processors(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).multi_processor_count
    return _INTERPRETER_PROCESSORS
