"""The plans that only a GPU would pick, run in the interpreter."""

import weakref

import pytest
import torch

from paddle_compat.kernels.tilings import INTERPRETER_TILING, Tiling, split_count, tilings

launcher = pytest.importorskip("paddle_compat.kernels.launcher")
Gemm, Plan = launcher.Gemm, launcher.Plan


def integers(*shape):
    """Small whole numbers, whose products and sums are exact in fp16."""
    return torch.randint(-2, 3, shape, generator=torch.Generator().manual_seed(sum(shape))).half()


def unwritten(*shape):
    return torch.full(shape, torch.nan, dtype=torch.float16)


@pytest.mark.parametrize("tiling", dict.fromkeys(tilings("half", False) + tilings("half", True)), ids=str)
def test_every_tiling_in_every_role(tiling):
    # With more tiles than the interpreter has processors, a persistent program takes several.
    x, w, bias, dout = integers(328, 136), integers(136, 264), integers(264), integers(328, 264)
    forward = Gemm("forward", x, w, unwritten(328, 264), "relu", bias=bias)
    dx = Gemm("backward_dx", dout, w.t(), unwritten(328, 136), "relu", z_in=x)
    dw = Gemm("backward_dw", x.t(), dout, unwritten(136, 264), column_sums=unwritten(264))
    for gemm, splits in [(forward, 1), (dx, 1), (dw, 2)]:
        assert launcher.suits_tma(gemm)
        launcher.launch(gemm, Plan(tiling, splits))
    x, w, dout = x.float(), w.float(), dout.float()
    assert torch.equal(forward.out.float(), (x @ w + bias).relu())
    assert torch.equal(dx.out.float(), dout @ w.t() * (x > 0))
    assert torch.equal(dw.out.float(), x.t() @ dout)
    assert torch.equal(dw.column_sums.float(), dout.sum(0))


@pytest.mark.parametrize("splits", [2, 3, 4, 7])
def test_splits_that_are_uneven_or_empty(splits):
    x, dout = integers(300, 70), integers(300, 9)
    gemm = Gemm("backward_dw", x.t(), dout, unwritten(70, 9), column_sums=unwritten(9))
    launcher.launch(gemm, Plan(INTERPRETER_TILING, splits))
    assert torch.equal(gemm.out.float(), x.float().t() @ dout.float())
    assert torch.equal(gemm.column_sums, dout.sum(0))


def test_splits_only_a_long_reduction_with_too_few_tiles():
    tiling = Tiling(128, 128, 64, warps=8, stages=3)
    assert split_count(tiling, 256, 256, 8192, processors=108) > 8
    assert split_count(tiling, 256, 256, 128, processors=108) == 1
    assert split_count(tiling, 4096, 4096, 4096, processors=108) == 1


@pytest.mark.parametrize("row_stride", [2**30 + 8, 2**31 + 8])
def test_stores_beyond_32_bits(row_stride):
    rows = 2**31 // row_stride + 2
    x, w = integers(rows, 5), integers(5, 4)
    out = torch.empty_strided((rows, 4), (row_stride, 1), dtype=torch.float16).fill_(torch.nan)
    launcher.run(Gemm("forward", x, w, out))
    assert torch.equal(out, x @ w)


def test_offsets_are_wide_only_when_they_must_be():
    def index_bits(m):
        x, w, out = (torch.empty(shape, device="meta") for shape in [(m, 8), (8, 1024), (m, 1024)])
        arguments = launcher.kernel_arguments(Gemm("forward", x, w, out), Plan(INTERPRETER_TILING))
        return arguments["INDEX"].primitive_bitwidth

    assert (index_bits(2**20), index_bits(2**21)) == (32, 64)


@pytest.mark.parametrize(
    "x",
    [
        integers(8, 17)[:, :16],
        integers(8, 24)[:, 1:17],
        integers(8, 32)[:, ::2],
        integers(1, 16).expand(8, 16),
    ],
    ids=["odd pitch", "unaligned", "gaps", "broadcast"],
)
def test_tma_is_refused_for_what_it_cannot_read(x):
    assert not launcher.suits_tma(Gemm("forward", x, integers(16, 8), unwritten(8, 8)))


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_tf32_follows_torch(set_fp32_precision, precision):
    set_fp32_precision(precision)
    x = torch.ones(2, 2)
    assert (
        launcher.kernel_arguments(Gemm("forward", x, x, x), Plan(INTERPRETER_TILING))["PRECISION"]
        == precision
    )


def test_a_relaunch_passes_what_a_first_launch_would_and_keeps_no_tensor(monkeypatch):
    def product():
        return Gemm("backward_dx", integers(8, 16), integers(24, 16).t(), unwritten(8, 24))

    def arguments(gemm):
        named = launcher.kernel_arguments(gemm, Plan(tilings("half", tma=True)[1]))
        return [named[name] for name in launcher.gemm_kernel.arg_names]

    def facts(value):
        if hasattr(value, "block_shape"):
            return vars(value) | {"base": value.base.data_ptr()}
        return value.data_ptr() if isinstance(value, torch.Tensor) else value

    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    first, second, seen = product(), product(), []
    again = launcher.Relaunch({(3, 1, 1): lambda *values: seen.extend(values)}, 3, arguments(first), 8)
    held = [weakref.ref(tensor) for tensor in first[1:4]]
    del first
    assert [reference() for reference in held] == [None] * 3
    again(second.a, second.b, second.b, second.out, None, None, None, None)
    assert list(map(facts, seen)) == list(map(facts, arguments(second)))
