"""Compiles every autotune configuration for Ampere and Hopper, with no GPU, and reads the machine code."""

import importlib
import re
import subprocess
from types import SimpleNamespace

import pytest
import torch

from paddle_compat.kernels.tilings import tilings

triton = pytest.importorskip("triton")
launcher = pytest.importorskip("paddle_compat.kernels.launcher")

ROLES = ["forward", "backward_dx", "backward_dw"]
SHARED_MEMORY = {80: 163 * 1024, 90: 227 * 1024}
CONFIGURATIONS = [
    pytest.param(arch, arithmetic, tiling, id=f"sm_{arch}-{arithmetic}-{'-'.join(map(str, tiling))}")
    for arch in SHARED_MEMORY
    for arithmetic in ["half", "tf32", "ieee"]
    for tiling in dict.fromkeys(tilings(arithmetic, tma=False) + tilings(arithmetic, tma=arch == 90))
]


@pytest.fixture
def compile_for(monkeypatch):
    """Compile through Triton's own launch path, so that it specialises the arguments as on a GPU."""

    def compile_for(arch, gemm, plan):
        driver = SimpleNamespace(
            get_current_device=lambda: f"sm_{arch}",
            get_current_stream=lambda _: 0,
            get_current_target=lambda: triton.backends.compiler.GPUTarget("cuda", arch, 32),
        )
        monkeypatch.setattr(
            importlib.import_module("triton.runtime.jit"), "driver", SimpleNamespace(active=driver)
        )
        if plan.splits > 1:
            gemm = launcher.with_partial_outputs(gemm, plan.splits)
        return launcher.gemm_kernel.warmup(grid=(1,), **launcher.kernel_arguments(gemm, plan))

    return compile_for


def heaviest(role, dtype, m=512):
    """The role's product with the epilogue that needs the most registers."""
    x, w, dout = (
        torch.empty(shape, dtype=dtype, device="meta") for shape in [(m, 256), (256, 1024), (m, 1024)]
    )
    return {
        "forward": launcher.Gemm(role, x, w, dout, "gelu", bias=w[0], z_out=dout),
        "backward_dx": launcher.Gemm(role, dout, w.t(), x, "gelu", z_in=x),
        "backward_dw": launcher.Gemm(role, x.t(), dout, w, column_sums=w[0]),
    }[role]


def spilled_bytes(kernel, folder):
    cubin = folder / "kernel.cubin"
    cubin.write_bytes(kernel.asm["cubin"])
    usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin], text=True)
    return int(re.search(r"STACK:(\d+)", usage)[1])


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(("arch", "arithmetic", "tiling"), CONFIGURATIONS)
def test_tensor_cores_pipelined_loads_and_no_spills(
    compile_for, set_fp32_precision, tmp_path, arch, arithmetic, tiling, role
):
    set_fp32_precision("tf32" if arithmetic == "tf32" else "ieee")
    # The two half types differ only in an instruction's suffix, so they take turns.
    half = [torch.float16, torch.bfloat16][(ROLES.index(role) + (arch == 90)) % 2]
    dtype = half if arithmetic == "half" else torch.float32
    kernel = compile_for(
        arch, heaviest(role, dtype), launcher.Plan(tiling, 3 if role == "backward_dw" else 1)
    )
    ptx = kernel.asm["ptx"]

    if arithmetic == "ieee":
        assert "mma" not in ptx  # Tensor cores would round the operands to TF32.
    else:
        operand = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "tf32"}[dtype]
        instruction = "wgmma.mma_async" if arch == 90 else "mma.sync"
        assert re.search(rf"{instruction}\S*\.f32\.{operand}\.{operand}", ptx)
    if tiling.tma:
        assert ptx.count("cp.async.bulk.tensor") >= 2 * tiling.stages
    else:
        assert re.search(r"cp\.async\.wait_group\s+[1-9]", ptx)  # Later copies stay in flight.
    if arithmetic == "half" and not tiling.tma:
        assert set(re.findall(r"cp\.async\.c[ag]\S* \[[^\]]*\], \[[^\]]*\], (\w+)", ptx)) == {"0x10"}
    assert kernel.metadata.shared <= SHARED_MEMORY[arch]
    assert spilled_bytes(kernel, tmp_path) == 0


@pytest.mark.parametrize("role", ROLES)
def test_64_bit_offsets_compile_without_spills(compile_for, tmp_path, role):
    gemm, plan = heaviest(role, torch.float16, m=2**23), launcher.Plan(tilings("half", tma=False)[0])
    assert launcher.kernel_arguments(gemm, plan)["INDEX"].primitive_bitwidth == 64
    assert spilled_bytes(compile_for(90, gemm, plan), tmp_path) == 0


@pytest.mark.parametrize("activation", ["none", "relu", "gelu_tanh"])
@pytest.mark.parametrize("size", [0, 1, 37])
def test_awkward_sizes_compile(compile_for, activation, size):
    # Triton turns an argument of 1 into a constant, which the interpreter never does.
    x, w, out = (
        torch.empty(shape, dtype=torch.float16) for shape in [(size or 1, size), (size, 1), (size or 1, 1)]
    )
    gemm = {
        "none": launcher.Gemm("backward_dw", x, w, out, column_sums=out[0]),
        "relu": launcher.Gemm("forward", x, w, out, activation, bias=out[0]),
        "gelu_tanh": launcher.Gemm("backward_dx", x, w, out, activation, z_in=out),
    }[activation]
    assert "st.global" in compile_for(80, gemm, launcher.Plan(tilings("half", tma=False)[2])).asm["ptx"]
