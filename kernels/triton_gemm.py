"""The Triton kernel: one tiled product `a @ b`, with the epilogues of the forward and backward passes.

| Pass    | a    | b    | Extra operands                                        |
|---------|------|------|-------------------------------------------------------|
| forward | x    | w    | adds `bias`, writes `z_out`, applies the activation   |
| dX      | dout | w.T  | multiplies by the activation's slope at `z_in`        |
| dW      | x.T  | dout | sums the columns of `b` into `column_sums`; may split |

An operand that is None is compiled out. Triton library functions that are themselves written in Triton
are imported by name, because `interpreter.py` can only swap those that it finds among the globals.
"""

from typing import TypeAlias

import triton
import triton.language as tl
from triton.language import cdiv
from triton.language import sum as sum_along

# Triton reads the annotation `int` as "always int32, never specialised", which loses both 64-bit
# strides and the vector loads along a stride of 1.
Integer: TypeAlias = tl.tensor

# How a factor is read: through pointers, or through a TMA descriptor of itself or of its transpose.
POINTERS = tl.constexpr(0)
DESCRIPTOR = tl.constexpr(1)
TRANSPOSED_DESCRIPTOR = tl.constexpr(2)

GROUP_ROWS = tl.constexpr(8)
STRIP = tl.constexpr(64)

SQRT_HALF = tl.constexpr(0.7071067811865476)
NORMAL_PEAK = tl.constexpr(0.3989422804014327)  # 1 / sqrt(2 pi)
# 0.5 * (1 + tanh(u)) is sigmoid(2 u), so GELU's tanh form is z * sigmoid(LINEAR * z + CUBIC * z^3).
LINEAR = tl.constexpr(1.5957691216057308)  # 2 sqrt(2 / pi)
CUBIC = tl.constexpr(1.5957691216057308 * 0.044715)


@triton.jit
def multiply_add(a: tl.tensor, b: tl.tensor, total: tl.tensor, PRECISION: tl.constexpr) -> tl.tensor:
    return tl.dot(a, b, total, input_precision=PRECISION)


@triton.jit
def store_rounded(pointers: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    tl.store(pointers, values.to(pointers.dtype.element_ty), mask=mask)


@triton.jit
def _gelu_gate(z: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "gelu":
        gate = 0.5 + 0.5 * tl.erf(z * SQRT_HALF)
    else:
        gate = 1.0 / (1.0 + tl.exp(-z * (z * z * CUBIC + LINEAR)))
    return gate


@triton.jit
def _activate(z: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        z = tl.where(z < 0, 0.0, z)  # Unlike a maximum, this keeps the NaN that loss scaling looks for.
    elif ACTIVATION != "none":
        z = z * _gelu_gate(z, ACTIVATION)
    return z


@triton.jit
def _activation_backward(grad: tl.tensor, z: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        grad = tl.where(z <= 0, 0.0, grad)
    else:
        gate = _gelu_gate(z, ACTIVATION)
        if ACTIVATION == "gelu":
            gate_slope = tl.exp(z * z * -0.5) * NORMAL_PEAK
        else:
            gate_slope = gate * (1.0 - gate) * (z * z * 3.0 * CUBIC + LINEAR)
        grad = grad * (gate + z * gate_slope)
    return grad


@triton.jit
def _load_tile(
    matrix: tl.tensor,
    top: tl.tensor,
    left: tl.tensor,
    height: Integer,
    width: Integer,
    row_stride: Integer,
    column_stride: Integer,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    ACCESS: tl.constexpr,
) -> tl.tensor:
    """The tile at (top, left), with zeros beyond the matrix. Offsets are as wide as `top` and `left`."""
    if ACCESS == DESCRIPTOR:
        tile = matrix.load([top, left])
    elif ACCESS == TRANSPOSED_DESCRIPTOR:
        tile = tl.trans(matrix.load([left, top]))
    else:
        rows = (top + tl.arange(0, ROWS))[:, None]
        columns = (left + tl.arange(0, COLUMNS))[None, :]
        inside = (rows < height) & (columns < width)
        tile = tl.load(matrix + (rows * row_stride + columns * column_stride), mask=inside, other=0.0)
    return tile


@triton.jit
def _place_tile(tile: tl.tensor, tile_rows: tl.tensor, tile_columns: tl.tensor) -> tuple[tl.tensor, ...]:
    """Walk down the columns of a band of GROUP_ROWS tile rows, so that neighbours share operands in L2."""
    band_top = tile // tile_columns // GROUP_ROWS * GROUP_ROWS
    band_height = tl.minimum(tile_rows - band_top, GROUP_ROWS)
    within_band = tile - band_top * tile_columns
    return band_top + within_band % band_height, within_band // band_height


@triton.jit
def _cut_strips(tile: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tuple[tl.tensor, ...]:
    """The tile's strips of STRIP columns, from left to right."""
    if COLUMNS == STRIP:
        return (tile,)
    else:
        first, second = tl.split(tl.permute(tl.reshape(tile, (ROWS, 2, COLUMNS // 2)), (0, 2, 1)))
        return _cut_strips(first, ROWS, COLUMNS // 2) + _cut_strips(second, ROWS, COLUMNS // 2)


@triton.jit
def gemm_kernel(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    bias: tl.tensor,
    z_out: tl.tensor,
    z_in: tl.tensor,
    column_sums: tl.tensor,
    m: Integer,
    n: Integer,
    k: Integer,
    splits: Integer,
    a_row_stride: Integer,
    a_column_stride: Integer,
    b_row_stride: Integer,
    b_column_stride: Integer,
    out_row_stride: Integer,
    bias_stride: Integer,
    z_row_stride: Integer,
    z_column_stride: Integer,
    ACTIVATION: tl.constexpr,
    PRECISION: tl.constexpr,
    INDEX: tl.constexpr,
    A_ACCESS: tl.constexpr,
    B_ACCESS: tl.constexpr,
    PERSISTENT: tl.constexpr,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
) -> None:
    """Split `s` of the `k` axis writes rows `s * m` onwards of `out`, and row `s` of `column_sums`."""
    tile_rows = cdiv(tl.cast(m, INDEX), TILE_M)
    tile_columns = cdiv(tl.cast(n, INDEX), TILE_N)
    tiles = tile_rows * tile_columns
    steps = cdiv(cdiv(tl.cast(k, INDEX), TILE_K), splits)

    program = tl.program_id(0)
    for item in tl.range(
        program,
        tiles * splits if PERSISTENT else program + 1,
        tl.num_programs(0) if PERSISTENT else 1,
        flatten=PERSISTENT,
    ):
        split = tl.cast(item, INDEX) % splits
        tile_row, tile_column = _place_tile(tl.cast(item, INDEX) // splits, tile_rows, tile_columns)
        top = tile_row * TILE_M
        left = tile_column * TILE_N
        total = tl.full((TILE_M, TILE_N), 0.0, tl.float32)

        # The top row of tiles sees all of `b` once, so it alone pays for the column sums.
        if column_sums is not None and tile_row == 0:
            b_total = tl.full((TILE_K, TILE_N), 0.0, tl.float32)
            for step in range(steps):
                depth = (split * steps + step) * TILE_K
                lhs = _load_tile(a, top, depth, m, k, a_row_stride, a_column_stride, TILE_M, TILE_K, A_ACCESS)
                rhs = _load_tile(
                    b, depth, left, k, n, b_row_stride, b_column_stride, TILE_K, TILE_N, B_ACCESS
                )
                total = multiply_add(lhs, rhs, total, PRECISION)
                b_total += rhs.to(tl.float32)
            summed = left + tl.arange(0, TILE_N)
            store_rounded(column_sums + (split * n + summed), sum_along(b_total, 0), summed < n)
        else:
            for step in range(steps):
                depth = (split * steps + step) * TILE_K
                lhs = _load_tile(a, top, depth, m, k, a_row_stride, a_column_stride, TILE_M, TILE_K, A_ACCESS)
                rhs = _load_tile(
                    b, depth, left, k, n, b_row_stride, b_column_stride, TILE_K, TILE_N, B_ACCESS
                )
                total = multiply_add(lhs, rhs, total, PRECISION)

        # An epilogue over the whole tile at once would need more registers than a thread has.
        strips = _cut_strips(total, TILE_M, TILE_N)
        rows = (top + tl.arange(0, TILE_M))[:, None]
        for index in tl.static_range(TILE_N // STRIP):
            strip = strips[index]
            edge = left + index * STRIP
            columns = (edge + tl.arange(0, STRIP))[None, :]
            inside = (rows < m) & (columns < n)
            offsets = (split * m + rows) * out_row_stride + columns
            if bias is not None:
                strip += tl.load(bias + columns * bias_stride, mask=columns < n, other=0.0).to(tl.float32)
            if z_out is not None:
                store_rounded(z_out + offsets, strip, inside)
            if z_in is not None:
                z = _load_tile(z_in, top, edge, m, n, z_row_stride, z_column_stride, TILE_M, STRIP, POINTERS)
                strip = _activation_backward(strip, z.to(tl.float32), ACTIVATION)
            else:
                strip = _activate(strip, ACTIVATION)
            store_rounded(out + offsets, strip, inside)
