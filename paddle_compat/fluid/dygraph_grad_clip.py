"""The gradient clipping that dygraph programs gave to `minimize`, from 1.5 to 1.7."""

from ..nn.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue

__all__ = ["GradClipByGlobalNorm", "GradClipByNorm", "GradClipByValue"]


class GradClipByValue(ClipGradByValue):
    def __init__(self, min_value: float | None, max_value: float | None = None) -> None:
        if max_value is None:
            raise ValueError("GradClipByValue needs max_value.")
        super().__init__(max_value, min_value)


class GradClipByNorm(ClipGradByNorm):
    pass


class GradClipByGlobalNorm(ClipGradByGlobalNorm):
    def __init__(self, max_global_norm: float, dtype: str = "float32") -> None:
        super().__init__(max_global_norm)
