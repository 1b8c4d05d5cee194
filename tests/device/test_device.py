import pytest

import paddle_compat as paddle


def test_virtual_gpus_are_devices(virtual_gpus):
    assert (paddle.get_device(), paddle.device.cuda.device_count()) == ("gpu:0", 2)
    assert paddle.set_device("gpu:1") == paddle.ones([1]).place == paddle.CUDAPlace(1)
    with paddle.device.device_guard("cpu"):
        assert paddle.get_device() == "cpu"
    assert paddle.device.cuda.max_memory_allocated() == 0
    assert paddle.device.cuda.get_device_name(1) == "Virtual GPU"
    assert paddle.version.cuda() != "False"
    with pytest.raises(ValueError, match="must be a GPU"):
        paddle.device.cuda.memory_allocated("cpu")


def test_streams_and_events(virtual_gpus):
    default, side = paddle.device.current_stream(), paddle.device.Stream()
    start = default.record_event()
    with paddle.device.stream_guard(side):
        assert paddle.device.current_stream() is side
    assert paddle.device.current_stream() is default
    assert start.query() and start.elapsed_time(side.record_event()) > 0


def test_other_devices_are_refused():
    assert not paddle.is_compiled_with_xpu()
    for ask in (lambda: paddle.set_device("xpu"), lambda: paddle.XPUPlace(0)):
        with pytest.raises(ValueError, match="not supported"):
            ask()


def test_typed_constructors():
    assert (paddle.LongTensor([1.0]).dtype, paddle.FloatTensor(2, 3).shape) == (paddle.int64, [2, 3])


def test_a_virtual_gpu_has_memory_without_sysconf(virtual_gpus, monkeypatch):
    monkeypatch.delattr("os.sysconf")
    assert paddle.device.cuda.get_device_properties(0).total_memory == 16 << 30
    assert paddle.cuda.mem_get_info(0) == (16 << 30, 16 << 30)
