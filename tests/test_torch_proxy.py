import builtins

import pytest
import torch

import paddle_compat as paddle

SOURCE = """
import torch
import torch.nn.functional as F
from torch.nn import Linear
"""


def imported_by(name):
    exec(SOURCE, module := {"__name__": name})
    return module


def test_a_package_in_the_scope_gets_paddle_with_torchs_meanings():
    before = builtins.__import__
    paddle.enable_compat(scope={"ported"})
    try:
        inside, outside = imported_by("ported.layers"), imported_by("ported_too")
    finally:
        paddle.disable_compat()
    assert outside["torch"] is imported_by("ported")["torch"] is torch
    assert builtins.__import__ is before

    x = inside["torch"].tensor([[1.0, -3.0]])
    assert isinstance(x, paddle.Tensor) and inside["torch"].sin is paddle.sin
    assert inside["torch"].max(x, dim=1).indices.tolist() == [0]
    assert inside["F"].pad(inside["torch"].relu(x), (1, 0)).tolist() == [[0, 1, 0]]
    assert inside["Linear"](2, 5).weight.shape == [5, 2]


def test_guards_nest_and_spare_what_we_run_on():
    with paddle.compat.use_torch_proxy_guard():
        assert imported_by("torch.fx")["torch"] is imported_by("paddle_compat.nn")["torch"] is torch
        with paddle.compat.use_torch_proxy_guard(enable=False):
            assert imported_by("__main__")["torch"] is torch
        assert imported_by("__main__")["torch"].Tensor is paddle.Tensor
        with pytest.raises(ImportError):
            import torch.fx.passes as _  # noqa: F401
    assert imported_by("__main__")["torch"] is torch
