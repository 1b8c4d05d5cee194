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
from triton.language import range as loop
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

LOG2_E = tl.constexpr(1.4426950408889634)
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
def power_of_two(x: tl.tensor) -> tl.tensor:
    """One instruction, good to two units in the last place. Triton's own adds several for subnormals."""
    return tl.inline_asm_elementwise("ex2.approx.ftz.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)


@triton.jit
def reciprocal(x: tl.tensor) -> tl.tensor:
    return tl.inline_asm_elementwise("rcp.approx.ftz.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)


@triton.jit
def _gelu_gate(z: tl.tensor, ACTIVATION: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The factor by which GELU multiplies `z`, and that factor's slope."""
    if ACTIVATION == "gelu":
        # The normal distribution's tail to within 7.5e-8, by Abramowitz and Stegun's formula 26.2.17.
        slope = power_of_two(z * z * (-0.5 * LOG2_E)) * NORMAL_PEAK
        t = reciprocal(tl.abs(z) * 0.2316419 + 1.0)
        series = (((t * 1.330274429 - 1.821255978) * t + 1.781477937) * t - 0.356563782) * t + 0.319381530
        tail = series * t * slope
        gate = tl.where(z < 0, tail, 1.0 - tail)
    else:
        gate = reciprocal(power_of_two(z * (z * z * (-CUBIC * LOG2_E) - LINEAR * LOG2_E)) + 1.0)
        slope = (gate - gate * gate) * (z * z * (3.0 * CUBIC) + LINEAR)
    return gate, slope


@triton.jit
def _activate(z: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        z = tl.where(z < 0, 0.0, z)  # Unlike a maximum, this keeps the NaN that loss scaling looks for.
    elif ACTIVATION != "none":
        gate, _ = _gelu_gate(z, ACTIVATION)
        z = z * gate
    return z


@triton.jit
def _activation_backward(grad: tl.tensor, z: tl.tensor, ACTIVATION: tl.constexpr) -> tl.tensor:
    if ACTIVATION == "relu":
        grad = tl.where(z <= 0, 0.0, grad)
    else:
        gate, slope = _gelu_gate(z, ACTIVATION)
        grad = grad * (gate + z * slope)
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
def _place_item(
    item: tl.tensor, tile_rows: tl.tensor, tile_columns: tl.tensor, splits: Integer
) -> tuple[tl.tensor, ...]:
    """The split, row and column of a tile.

    Tiles go down the columns of a band of GROUP_ROWS rows, so that neighbours share operands in L2.
    """
    split = item // (tile_rows * tile_columns) % splits
    tile = item - split * tile_rows * tile_columns
    band_top = tile // (tile_columns * GROUP_ROWS) * GROUP_ROWS
    band_height = tl.minimum(tile_rows - band_top, GROUP_ROWS)
    within_band = tile - band_top * tile_columns
    return split, band_top + within_band % band_height, within_band // band_height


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
    b_wing: tl.tensor,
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
    """Split `s` of the `k` axis writes rows `s * m` onwards of `out`, and row `s` of `column_sums`.

    Triton's sizes are powers of two, so a tile of 192 columns is a body of 128 and a wing of one strip. The
    wing reads `b` through `b_wing`.
    """
    BODY: tl.constexpr = TILE_N if b_wing is None else TILE_N - STRIP
    AHEAD: tl.constexpr = 1 if z_in is None or ACTIVATION == "gelu" else 3  # As far as the registers allow.
    tile_rows = cdiv(tl.cast(m, INDEX), TILE_M)
    tile_columns = cdiv(tl.cast(n, INDEX), TILE_N)
    steps = tl.maximum(cdiv(cdiv(tl.cast(k, INDEX), TILE_K), splits), 1)
    tl.assume(steps > 0)
    program, programs = tl.cast(tl.program_id(0), INDEX), tl.cast(tl.num_programs(0), INDEX)

    # The next tile's loads start before this tile's epilogue, so the epilogue keeps a count of its own.
    finished = program
    for item in loop(program, tile_rows * tile_columns * splits, programs, flatten=PERSISTENT):
        split, tile_row, tile_column = _place_item(tl.cast(item, INDEX), tile_rows, tile_columns, splits)
        top, left = tile_row * TILE_M, tile_column * TILE_N
        body = tl.full((TILE_M, BODY), 0.0, tl.float32)
        wing = tl.full((TILE_M, STRIP), 0.0, tl.float32)
        for step in range(steps):
            depth = (split * steps + step) * TILE_K
            lhs = _load_tile(a, top, depth, m, k, a_row_stride, a_column_stride, TILE_M, TILE_K, A_ACCESS)
            rhs = _load_tile(b, depth, left, k, n, b_row_stride, b_column_stride, TILE_K, BODY, B_ACCESS)
            body = multiply_add(lhs, rhs, body, PRECISION)
            if b_wing is not None:
                beside = _load_tile(
                    b_wing, depth, left + BODY, k, n, b_row_stride, b_column_stride, TILE_K, STRIP, B_ACCESS
                )
                wing = multiply_add(lhs, beside, wing, PRECISION)

        split, tile_row, tile_column = _place_item(finished, tile_rows, tile_columns, splits)
        top, left = tile_row * TILE_M, tile_column * TILE_N
        finished += programs
        # An epilogue over the whole tile at once would need more registers than a thread has.
        strips = _cut_strips(body, TILE_M, BODY) + (wing,)
        rows = (top + tl.arange(0, TILE_M))[:, None]
        loaded = ()  # type: tuple[tl.tensor, ...]
        for index in tl.static_range(TILE_N // STRIP):
            # Each strip's bias or z is loaded some strips ahead, to hide the memory's latency.
            for ahead in tl.static_range(len(loaded), min(index + 1 + AHEAD, TILE_N // STRIP)):
                edge = left + ahead * STRIP
                if z_in is not None:
                    z = _load_tile(
                        z_in, top, edge, m, n, z_row_stride, z_column_stride, TILE_M, STRIP, POINTERS
                    )
                    loaded = loaded + (z,)
                elif bias is not None:
                    loaded = loaded + (_load_tile(bias, 0, edge, 1, n, 0, bias_stride, 1, STRIP, POINTERS),)
            strip = strips[index]
            columns = (left + index * STRIP + tl.arange(0, STRIP))[None, :]
            inside = (rows < m) & (columns < n)
            offsets = (split * m + rows) * out_row_stride + columns
            if bias is not None:
                strip += loaded[index].to(tl.float32)
            if z_out is not None:
                store_rounded(z_out + offsets, strip, inside)
            if z_in is not None:
                strip = _activation_backward(strip, loaded[index].to(tl.float32), ACTIVATION)
            else:
                strip = _activate(strip, ACTIVATION)
            store_rounded(out + offsets, strip, inside)

    # The last programs have the fewest tiles, so they sum the columns while the others finish. Summing
    # inside the loop above would be slower, and Triton 3.6 then lets TMA overwrite a tile that is in use.
    if column_sums is not None:
        for item in range(programs - 1 - program, cdiv(tl.cast(n, INDEX), BODY) * splits, programs):
            split, left = tl.cast(item, INDEX) % splits, tl.cast(item, INDEX) // splits * BODY
            sums = tl.full((TILE_K, BODY), 0.0, tl.float32)
            for step in loop(steps, num_stages=3):
                depth = (split * steps + step) * TILE_K
                sums += _load_tile(
                    b, depth, left, k, n, b_row_stride, b_column_stride, TILE_K, BODY, B_ACCESS
                )
            summed = left + tl.arange(0, BODY)
            store_rounded(column_sums + (split * n + summed), sum_along(sums, 0), summed < n)
