from unittest.mock import Mock

import pytest

from paddle_compat._core.children import TUNE
from paddle_compat.inference import heap


@pytest.mark.parametrize(("variables", "is_tuned"), [({}, False), ({TUNE: "0"}, False), ({TUNE: "1"}, True)])
def test_malloc_is_left_alone_unless_the_process_is_ours(variables, is_tuned, monkeypatch):
    glibc = Mock()
    monkeypatch.setattr(heap, "_glibc", lambda: glibc)
    monkeypatch.setattr("os.environ", dict(variables))
    heap.keep_freed_memory()
    assert glibc.mallopt.called is is_tuned
