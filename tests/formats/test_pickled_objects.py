"""What a checkpoint may hold besides tensors."""

import argparse
import datetime as dt
import io
import pickle
import pickletools
import uuid
from collections import deque
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._formats.files import FormatError
from paddle_compat.optimizer import lr

VALUES = [
    argparse.Namespace(rate=0.1, inner=SimpleNamespace(out=Path("a/b"), steps=range(1, 9, 2))),
    [dt.datetime(2020, 1, 2, 3, tzinfo=dt.timezone.utc), dt.date(2020, 1, 2), dt.time(3), dt.timedelta(2)],
    [Decimal("0.1"), Fraction(1, 3), uuid.UUID(int=7), deque([1, 2], 3), bytearray(b"\xff")],
    [np.float32, np.bool_, np.datetime64("2020-01-02"), np.timedelta64(3, "ms")],
    [paddle.float32, paddle.bool, paddle.bfloat16, paddle.float32, paddle.CPUPlace()],
]


def saved(value, protocol=4):
    paddle.save([value], buffer := io.BytesIO(), protocol)
    return buffer.getvalue()


def loaded(data, **options):
    return paddle.load(io.BytesIO(data), **options)


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("value", VALUES)
def test_values_come_back(value, protocol, trusted):
    assert loaded(saved(value, protocol), trusted=trusted) == [value]


@pytest.mark.parametrize(
    "make",
    [
        lambda: lr.LinearWarmup(lr.CosineAnnealingDecay(0.1, 5), 2, 0, 0.1),
        lambda: lr.OneCycleLR(0.5, 12, three_phase=True, anneal_strategy="linear"),
        lambda: lr.CyclicLR(0.1, 0.5, 2, 3, mode="exp_range", exp_gamma=0.9),
    ],
)
def test_a_schedule_goes_on_and_has_paddles_name(make):
    (schedule := make()).step()
    data = saved(schedule)
    modules = {name.split()[0] for op, name, _ in pickletools.genops(data) if op.name == "GLOBAL"}
    assert modules == {"paddle.optimizer.lr"}
    (copy,) = loaded(data)
    for _ in range(8):
        schedule.step()
        copy.step()
        assert copy() == schedule()


@pytest.mark.parametrize(
    ("api", "code", "expected"),
    [("2.6", 5, "float32"), ("2.6", 10, "float32"), ("3.3", 5, "int16"), ("3.3", 22, "bfloat16")],
)
def test_paddles_type_codes(level, api, code, expected):
    level(api)
    data = b"\x80\x02](cpaddle\ndtype\nq\x00)\x81q\x01K%cbh\x01e." % code
    assert loaded(data) == loaded(data, trusted=True) == [getattr(paddle, expected)] * 2


def test_what_the_last_release_wrote():
    assert loaded(b"\x80\x02cpaddle._core.dtype\nVarType\nK\x05\x85R.") is paddle.float32
    data = b"\x80\x02cpaddle.optimizer.lr.decays\nStepDecay\n)\x81}Vlast_lr\nK\x02sb."
    assert loaded(data)() == 2


def test_a_path_from_another_system_keeps_its_text():
    assert PureWindowsPath(loaded(b"\x80\x02cpathlib\nWindowsPath\nVC:/a\n\x85R.")) == PureWindowsPath("C:/a")


def test_the_random_stream_goes_on_at_level_3(level):
    level("3.3")
    paddle.rand([3])
    data, expected = saved(paddle.get_rng_state()), paddle.randn([3]).tolist()
    paddle.set_rng_state(loaded(data)[0])
    assert paddle.randn([3]).tolist() == expected


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(range(10**12)),
        pickle.dumps(Decimal("1e999999")),
        b"\x80\x02cpaddle.optimizer.lr\nStepDecay\nK\x01K\x01\x86R.",
        b"\x80\x02(K\x01K\x01ipaddle.optimizer.lr\nStepDecay\n.",
        b"\x80\x02cbuiltins\ngetattr\ncpathlib\nPosixPath\nVa\n\x85RVtouch\n\x86R.",
    ],
    ids=["range", "decimal", "constructor", "old instance", "method"],
)
def test_calls_and_vast_values_need_trust(data):
    with pytest.raises(FormatError, match="trusted=True"):
        loaded(data)


@given(st.integers(0), st.integers(0, 255))
def test_a_damaged_file_loads_or_raises_a_format_error(position, byte):
    data = bytearray(saved([VALUES, lr.OneCycleLR(0.5, 12)]))
    data[2 + position % (len(data) - 2)] = byte
    try:
        loaded(data)
    except FormatError as error:
        assert "The buffer" in str(error)
