import contextlib
import importlib.util
from typing import Optional

import pytest

import paddle_compat as paddle


def test_a_stand_in_serves_as_a_type_until_it_is_used():
    from paddle.static import IpuStrategy

    class Mine(IpuStrategy):
        def __init__(self, other: Optional[IpuStrategy] = None) -> IpuStrategy | None:  # noqa: UP045
            pass

    assert issubclass(Mine, IpuStrategy) and not isinstance(1, IpuStrategy)
    assert IpuStrategy is paddle.fluid.compiler.IpuStrategy
    for use in (IpuStrategy, Mine, IpuStrategy.set_options, paddle.static.ipu_shard_guard):
        with pytest.raises(
            NotImplementedError, match=r"paddle\..*(IpuStrategy|ipu_shard_guard).* is not supported"
        ):
            use()
    assert not hasattr(Mine, "anything")


@pytest.mark.parametrize(
    "use",
    [bool, int, len, str, list, lambda x: x + 1, lambda x: 1 in x, lambda x: x == 1, lambda x: x["a"]]
    + [lambda x: f"{x}", lambda x: setattr(x, "a", 1), lambda x: x.get("a")],
)
def test_reading_a_value_is_an_error(use):
    from paddle.fluid.framework import global_ipu_index

    with pytest.raises(NotImplementedError, match="global_ipu_index"):
        use(global_ipu_index)


def test_a_name_that_no_release_has_stays_an_error():
    with pytest.raises(AttributeError, match="Nearest: IpuStrategy"):
        _ = paddle.static.IpuStrategi
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("paddle.static.nothing")


def test_a_program_with_a_fallback_takes_it():
    try:
        from paddle.static import IpuStrategy
    except ImportError:
        IpuStrategy = None
    try:
        guard = paddle.static.ipu_shard_guard
    except AttributeError:
        guard = None
    shard = None
    with contextlib.suppress(ImportError):
        from paddle.static import set_ipu_shard as shard
    assert IpuStrategy is guard is shard is None
    assert not hasattr(paddle.static, "IpuStrategy") and getattr(paddle.static, "IpuStrategy", 0) == 0
    assert not any(hasattr(paddle.static, name) for name in ["IpuStrategy"])
    assert importlib.util.find_spec("paddle.fluid.distributed.ps_instance") is None


def test_a_try_that_has_no_fallback_gets_the_stand_in():
    try:
        from paddle.static import IpuStrategy
    except ImportError:
        from paddle.fluid.compiler import IpuStrategy
    try:
        from paddle.static import ipu_shard_guard
    except ImportError:
        pass
    try:
        from paddle.static import set_ipu_shard
    except ImportError:
        raise AssertionError from None
    assert all(map(callable, [IpuStrategy, ipu_shard_guard, set_ipu_shard]))
