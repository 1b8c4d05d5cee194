"""Letting the engine time its kernels."""

import json
from pathlib import Path
from typing import Any

import torch

__all__ = ["set_config"]


def set_config(config: dict[str, Any] | str | None = None) -> None:
    """`kernel.enable` switches cuDNN's search for the quickest convolution. `config` may be a JSON file's path."""
    settings = json.loads(Path(config).read_text("utf-8-sig")) if isinstance(config, str) else config
    enable = True if settings is None else settings.get("kernel", {}).get("enable")
    if enable is not None:
        torch.backends.cudnn.benchmark = bool(enable)
