"""Reading and decoding image files."""

import io
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .._core.op_table import Meta, op
from .._core.place import current_device

_MODES = {"unchanged": None, "gray": "L", "rgb": "RGB"}


@op("read_file", "-> Out", infer=lambda **_: Meta((-1,), torch.uint8), differentiable=False, impure=True)
def read_file(*, filename: str = "") -> Tensor:
    return torch.tensor(np.frombuffer(Path(filename).read_bytes(), np.uint8), device=current_device())


def _decoded_rule(_: Meta, *, mode: str) -> Meta:
    return Meta(({"gray": 1, "rgb": 3}.get(mode, -1), -1, -1), torch.uint8)


@op("decode_jpeg", "X -> Out", dtypes={torch.uint8}, infer=_decoded_rule, differentiable=False)
def decode_jpeg(x: Tensor, *, mode: str = "unchanged") -> Tensor:
    from PIL import Image

    if mode not in _MODES:
        raise ValueError(f"mode must be 'unchanged', 'gray' or 'rgb', not {mode!r}.")
    image = Image.open(io.BytesIO(x.cpu().numpy().tobytes()), formats=["JPEG"]).convert(_MODES[mode])
    return torch.tensor(np.atleast_3d(np.asarray(image)), device=x.device).permute(2, 0, 1).contiguous()
