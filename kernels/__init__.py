"""Fused gemm + bias + activation, on Triton or on torch. Importing this does not import Triton."""

from .gemm import gemm_epilogue, gemm_epilogue_backward, gemm_epilogue_forward
from .launches import launch_counts
from .paths import selected_path
from .products import matmul

__all__ = [
    "gemm_epilogue",
    "gemm_epilogue_backward",
    "gemm_epilogue_forward",
    "launch_counts",
    "matmul",
    "selected_path",
]
