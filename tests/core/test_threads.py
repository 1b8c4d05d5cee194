import threading
from contextlib import contextmanager

import pytest

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.place import on_place
from paddle_compat._core.state import state
from paddle_compat.fluid.dygraph import guard


def in_new_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


@contextmanager
def beside(block):
    """Another thread is inside `block()`."""
    entered, done = threading.Event(), threading.Event()

    def wait():
        with block():
            entered.set()
            done.wait()

    thread = threading.Thread(target=wait)
    thread.start()
    assert entered.wait(30)
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_fluid_call_in_another_thread_leaves_this_one_at_its_level():
    with beside(lambda: state.changed(level=LEVELS["2.4"])):
        assert (paddle.to_tensor([-7]) // 2).tolist() == [-4]
        assert paddle.ones([2]).sum().shape == []
        assert not state.detour
    assert state.detour is False


def test_overlapping_auto_cast_blocks_leave_amp_off(virtual_gpus):
    x, other = paddle.ones([2, 2]), beside(paddle.amp.auto_cast)
    other.__enter__()
    assert (x @ x).dtype == paddle.float32
    with paddle.amp.auto_cast():
        other.__exit__(None, None, None)
        assert (x @ x).dtype == paddle.float16
        assert in_new_thread(lambda: (x @ x).dtype) == paddle.float32
    assert (x @ x).dtype == paddle.float32


def test_a_scoped_place_is_its_threads_and_set_device_is_for_all(virtual_gpus):
    with beside(lambda: on_place(paddle.CUDAPlace(1))):
        assert paddle.ones([1]).place == paddle.CUDAPlace(0)
    in_new_thread(lambda: paddle.set_device("gpu:1"))
    assert paddle.ones([1]).place == paddle.CUDAPlace(1)


@pytest.mark.parametrize(("api", "shared"), [("1.8", True), ("2.4", True), ("2.5", False), ("3.3", False)])
def test_static_mode_reaches_running_threads_as_in_each_release(level, api, shared):
    level(api)
    in_new_thread(paddle.enable_static)
    assert paddle.in_dynamic_mode() is not shared
    paddle.enable_static()
    assert not in_new_thread(paddle.in_dynamic_mode)
    with beside(guard):
        assert paddle.in_dynamic_mode() is shared
    with guard():
        assert in_new_thread(lambda: (paddle.ones([1]) + 1).tolist()) == [2]


def test_a_thread_that_prepares_data_is_not_recorded_while_another_traces():
    with beside(lambda: state.changed(static=True)):
        assert in_new_thread(lambda: (paddle.ones([1]) + 1).tolist()) == [2]
