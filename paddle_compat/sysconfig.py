"""Where a custom op's build finds its header and libraries."""

from pathlib import Path

import torch

__all__ = ["get_include", "get_lib"]


def get_include() -> str:
    """The folder that holds `paddle/extension.h`."""
    return str(Path(__file__).with_name("include"))


def get_lib() -> str:
    """The folder of torch's libraries. The header itself needs none."""
    return str(Path(torch.__file__).with_name("lib"))
