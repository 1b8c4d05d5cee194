import pytest

import paddle_compat as paddle


def test_a_tuning_flag_keeps_its_value():
    name = "FLAGS_eager_delete_tensor_gb"
    paddle.set_flags({name: 1})
    assert paddle.get_flags([name]) == {name: 1.0} and paddle.base.core.globals()[name] == 1.0
    paddle.set_flags({name: 0})


def test_bad_flags():
    with pytest.raises(ValueError, match="Nearest: FLAGS_check_nan_inf"):
        paddle.set_flags({"FLAGS_check_nan": True})
    with pytest.raises(ValueError, match="must be bool"):
        paddle.set_flags({"FLAGS_check_nan_inf": "false"})
    with pytest.raises(TypeError):
        paddle.get_flags(1)


def test_check_nan_inf_names_the_op():
    x = paddle.to_tensor([-1.0])
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    with pytest.raises(RuntimeError, match="log"):
        paddle.log(x)
    paddle.set_flags({"FLAGS_check_nan_inf": False})
    assert paddle.log(x).isnan().item()


def test_retain_grad_for_all_tensor():
    paddle.set_flags({"FLAGS_retain_grad_for_all_tensor": True})
    middle = paddle.to_tensor([1.0], stop_gradient=False) * 2
    (middle * 3).backward()
    assert middle.grad.item() == 3


def test_places(monkeypatch, virtual_gpus):
    monkeypatch.setenv("CPU_NUM", "3")
    assert paddle.fluid.cpu_places() == [paddle.CPUPlace()] * 3
    assert [place.index for place in paddle.fluid.cuda_places()] == [0, 1]
    with pytest.raises(ValueError, match="XPUPlace is not supported"):
        paddle.XPUPlace(0)
