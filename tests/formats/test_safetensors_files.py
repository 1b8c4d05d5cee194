import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._formats.files import FormatError


def saved(path):
    values = {"a": paddle.ones([2, 1], "bfloat16"), "b": paddle.to_tensor(7), "none": paddle.zeros([0, 2])}
    paddle.save(values, path, safetensors=True)
    return values


def test_save_and_load(tmp_path):
    values, loaded = saved(tmp_path / "w"), paddle.load(tmp_path / "w", safetensors=True)
    for key, value in values.items():
        np.testing.assert_array_equal(loaded[key].numpy(), value.numpy(), strict=True)


@given(st.data())
def test_a_damaged_file_loads_or_is_named(tmp_path_factory, data):
    saved(path := tmp_path_factory.mktemp("damaged") / "w")
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([None, 3, -1]))])
    try:
        assert len(paddle.load(path, safetensors=True)) <= 3
    except FormatError as error:
        assert str(path) in str(error)


def test_a_mapped_slice_shares_memory_and_spares_the_file(tmp_path):
    data = b"x" + np.arange(4, dtype="float32").tobytes()
    (path := tmp_path / "raw").write_bytes(data)
    storage = paddle.MmapStorage(str(path), len(data))
    assert storage.get_slice(paddle.uint8, 5, 13).view(paddle.float32).tolist() == [1.0, 2.0]
    storage.get_slice(stop=8)[0] = 9
    assert storage.get_slice()[0].item() == 9 and path.read_bytes() == data
    with pytest.raises(ValueError):
        storage.get_slice(stop=99)


def test_tied_weights_and_views_are_each_written(tmp_path):
    weight = paddle.arange(4.0).reshape([2, 2])
    paddle.save({"a": weight, "b": weight, "t": weight.t()}, tmp_path / "w", safetensors=True)
    loaded = paddle.load(tmp_path / "w", safetensors=True)
    assert loaded["a"].tolist() == loaded["b"].tolist() == loaded["t"].t().tolist() == weight.tolist()
