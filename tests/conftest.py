import os

import pytest
import torch
from hypothesis import settings

import paddle_compat as paddle
from paddle_compat._core import unique_name
from paddle_compat._core.level import LEVELS
from paddle_compat._core.names.hiding import choose_level
from paddle_compat._core.place import CPUPlace, set_place, set_virtual_gpus
from paddle_compat._core.state import state
from paddle_compat._graph.program import Program, program_guard
from paddle_compat._graph.scope import Scope, scope_guard

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--gpu", action="store_true", help="compute on the machine's GPU, which is otherwise hidden"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "cpu: about what a CPU does, so it computes there also under --gpu")
    config.addinivalue_line("markers", "forks: skipped under --gpu, since CUDA doesn't survive a fork")
    os.environ["PADDLE_COMPAT_OFFLINE"] = "1"
    if not config.getoption("--gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif not torch.cuda.is_available():
        raise pytest.UsageError("--gpu was given, but torch sees no CUDA device")
    else:
        torch.backends.cudnn.allow_tf32 = False  # The expected values are float32's.


def pytest_runtest_setup(item):
    if item.config.getoption("--gpu") and item.get_closest_marker("forks"):
        pytest.skip("CUDA doesn't survive a fork")


@pytest.fixture(autouse=True)
def fresh_process(request):
    """Each test starts in dygraph mode at the default level, with its own programs, scope, names and seed."""
    if request.node.get_closest_marker("cpu"):
        set_place(CPUPlace())
    paddle.seed(0)
    modes = state.updated(static=False, level=LEVELS["2.6"], cast_inputs=None, observers=())
    with modes, program_guard(Program(), Program()), scope_guard(Scope()), unique_name.guard():
        yield
        choose_level(None)
    paddle.set_default_dtype("float32")
    set_virtual_gpus(0)


@pytest.fixture
def level():
    """`level("2.4")` switches the API level for the rest of the test."""
    return lambda name: state.update(level=LEVELS[name])


@pytest.fixture
def chosen():
    """`chosen("2.6")` does what `--api 2.6` does, so later releases' names are hidden too."""
    return choose_level


@pytest.fixture
def static():
    paddle.enable_static()


@pytest.fixture
def virtual_gpus():
    set_virtual_gpus(2)
