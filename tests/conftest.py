import pytest
from hypothesis import settings

import paddle_compat as paddle
from paddle_compat._core import unique_name
from paddle_compat._core.level import LEVELS
from paddle_compat._core.place import set_virtual_gpus
from paddle_compat._core.state import state
from paddle_compat._graph.program import Program, program_guard
from paddle_compat._graph.scope import Scope, scope_guard

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fresh_process():
    """Each test starts in dygraph mode at the default level, with its own programs, scope, names and seed."""
    paddle.seed(0)
    modes = state.changed(static=False, level=LEVELS["2.6"], cast_inputs=None, observers=())
    with modes, program_guard(Program(), Program()), scope_guard(Scope()), unique_name.guard():
        yield
    paddle.set_default_dtype("float32")
    set_virtual_gpus(0)


@pytest.fixture
def level():
    """`level("2.4")` switches the API level for the rest of the test."""
    return lambda name: state.update(level=LEVELS[name])


@pytest.fixture
def static():
    paddle.enable_static()


@pytest.fixture
def virtual_gpus():
    set_virtual_gpus(2)
