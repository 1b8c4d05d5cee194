import logging

import pytest

import paddle_compat as paddle
from paddle_compat.jit.api import declarative
from paddle_compat.jit.dy2static import logging_utils


@pytest.fixture
def messages():
    found = []
    handler = logging.Handler()
    handler.emit = lambda record: found.append(record.getMessage())
    logger = logging.getLogger("Dynamic-to-Static")
    logger.addHandler(handler)
    yield found
    logger.removeHandler(handler)
    paddle.jit.set_verbosity(None)
    paddle.jit.set_code_level(None)


def trace():
    def remainder(x):
        return x % 7

    declarative(remainder)(paddle.ones([1]))


def test_nothing_is_logged_at_first(messages):
    trace()
    assert messages == []


@pytest.mark.parametrize("echoes", [False, True])
@pytest.mark.parametrize(
    ("switch", "text"), [(paddle.jit.set_verbosity, "remainder"), (paddle.jit.set_code_level, "x % 7")]
)
def test_each_switch_logs_and_may_echo(messages, capsys, switch, text, echoes):
    switch(1, also_to_stdout=echoes)
    trace()
    assert len(messages) == 1 and text in messages[0]
    assert (text in capsys.readouterr().out) is echoes


def test_the_environment_sets_a_level_that_the_program_doesnt(messages, monkeypatch):
    monkeypatch.setenv("TRANSLATOR_VERBOSITY", "1")
    logging_utils.log(1, "shown")
    logging_utils.log(2, "hidden")
    logging_utils.warn("%d%%", 5)
    assert messages == ["(Level 1) shown", "5%"]
    monkeypatch.setenv("TRANSLATOR_VERBOSITY", "high")
    with pytest.raises(ValueError, match="TRANSLATOR_VERBOSITY"):
        trace()
