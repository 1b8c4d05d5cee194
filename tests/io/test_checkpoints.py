import io
import os
import pickle
import random
import struct
import tracemalloc
from http import HTTPStatus
from pathlib import Path

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat._formats import checkpoint
from paddle_compat._formats.files import FormatError

SAMPLES = Path(__file__).parent / "samples"
RAMP = np.arange(6, dtype="float32").reshape(2, 3)


def saved(obj, *args, **kwargs):
    buffer = io.BytesIO()
    paddle.save(obj, buffer, *args, **kwargs)
    return buffer.getvalue()


def loaded(data, **kwargs):
    return paddle.load(io.BytesIO(data), **kwargs)


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_a_state_dict_is_a_plain_pickle_with_a_name_table(protocol):
    layer = paddle.nn.Linear(2, 3)
    layer.weight.set_value(RAMP)
    data = saved(layer.state_dict(), protocol)
    raw = pickle.loads(data)
    assert raw["StructuredToParameterName@@"] == {"weight": "linear_0.w_0", "bias": "linear_0.b_0"}
    assert b"paddle_compat" not in data and b"numpy._core" not in data
    back = loaded(data)
    assert (list(back), back["weight"].name) == (["weight", "bias"], "linear_0.w_0")
    np.testing.assert_array_equal(back["weight"], RAMP)
    assert type(loaded(data, return_numpy=True)["weight"]) is np.ndarray
    assert "StructuredToParameterName@@" in loaded(data, keep_name_table=True)


def test_training_resumes_from_paddles_files_as_it_does_in_paddle():
    net = paddle.nn.Linear(2, 3)
    adam = paddle.optimizer.Adam(paddle.optimizer.lr.StepDecay(0.1, 1), parameters=net.parameters())
    net.set_state_dict(paddle.load(SAMPLES / "linear.pdparams"))
    adam.set_state_dict(paddle.load(SAMPLES / "linear.pdopt"))
    net(paddle.to_tensor([[1.0, -2.0]])).square().sum().backward()
    adam.step()
    np.testing.assert_allclose(net.bias, [0.19976062, 0.19980317, 0.19983318], rtol=1e-5)


def test_paddles_nested_and_binary_files():
    nested = paddle.load(SAMPLES / "nested.pdparams")
    assert (nested["epoch"], type(nested["array"]), nested["half"][0].dtype) == (
        3,
        np.ndarray,
        paddle.bfloat16,
    )
    assert nested["half"][0].astype("float32").tolist() == [[1, -2]]
    tensor = paddle.load(SAMPLES / "tensor.bin")
    assert tensor.tolist() == [[1, -2]]
    assert saved(tensor, use_binary_format=True) == (SAMPLES / "tensor.bin").read_bytes()


def test_large_arrays_are_split_for_old_protocols(monkeypatch):
    monkeypatch.setattr(checkpoint, "PART_BYTES", 16)
    data = saved({"w": paddle.to_tensor(RAMP)}, 2)
    assert pickle.loads(data)["UnpackBigParamInfor@@"] == {
        "w": {"OriginShape": (2, 3), "slices": ["w@@.0", "w@@.1"]}
    }
    np.testing.assert_array_equal(loaded(data)["w"], RAMP)


def test_static_mode_loads_lod_tensors_and_keeps_their_offsets(static):
    tensor = loaded(pickle.dumps(RAMP))
    tensor.set_lod([[0, 1, 2]])
    assert loaded(saved(tensor, use_binary_format=True)).lod() == [[0, 1, 2]]
    np.testing.assert_array_equal(loaded(saved([tensor]))[0], RAMP)


def test_an_array_saved_twice_gives_separate_tensors():
    first, second = loaded(pickle.dumps([RAMP, RAMP]))
    first.zero_()
    np.testing.assert_array_equal(second, RAMP)


def test_objects_need_trust(monkeypatch):
    data = pickle.dumps({"kind": HTTPStatus.OK})
    with pytest.raises(ValueError, match=r"http\.HTTPStatus.*trusted=True"):
        loaded(data)
    assert loaded(data, trusted=True) == {"kind": HTTPStatus.OK}
    monkeypatch.setenv("PADDLE_COMPAT_TRUST_PICKLES", "1")
    assert loaded(data) == {"kind": HTTPStatus.OK}


def test_eval_only_stands_for_a_lod_tensor():
    class Evaluated:
        def __init__(self, expression):
            self.expression = expression

        def __reduce__(self):
            return eval, (self.expression, {"data": RAMP})

    np.testing.assert_array_equal(loaded(pickle.dumps(Evaluated("data"))), RAMP)
    with pytest.raises(ValueError, match="builtins.eval"):
        loaded(pickle.dumps(Evaluated("1 + 1")))


def from_torch(**options):
    buffer = io.BytesIO()
    torch.save({"w": torch.ones(1)}, buffer, **options)
    return buffer.getvalue()


WRONG_FILES = [
    (b"", "is empty"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
    (b"\n<!DOCTYPE html><html>404</html>", "HTML"),
    (from_torch(), "torch checkpoint"),
    (from_torch(_use_new_zipfile_serialization=False), "torch checkpoint"),
    (pickle.dumps(RAMP)[:-20], "truncated"),
    (b"\x80\x04\x8e" + struct.pack("<Q", 2**50), "needs 1125899906842624 more bytes"),
    (b"\x80\x05\x96" + struct.pack("<Q", 2**50), "needs 1125899906842624 more bytes"),
    (struct.pack("<IQIi", 0, 0, 0, 10) + b"\x08\x05\x10" + b"\xff" * 6 + b"\x01", "truncated"),
    ((SAMPLES / "tensor.bin").read_bytes() * 2, "several tensors"),
]


@pytest.mark.parametrize(("content", "cause"), WRONG_FILES, ids=[cause for _, cause in WRONG_FILES])
def test_a_wrong_file_is_named_for_what_it_is(tmp_path, content, cause):
    (path := tmp_path / "权重 1.pdparams").write_bytes(content)
    with pytest.raises(ValueError, match=f"权重 1.pdparams .*{cause}"):
        paddle.load(path)


def test_a_prefix_or_a_folder_suggests_the_file(tmp_path):
    paddle.save({"w": paddle.to_tensor(RAMP)}, tmp_path / "new" / "net.pdparams")
    for path in (tmp_path / "new" / "net", tmp_path / "new"):
        with pytest.raises(ValueError, match="net.pdparams"):
            paddle.load(path)


def test_a_folder_of_binary_variables(tmp_path):
    paddle.save(paddle.to_tensor(RAMP), tmp_path / "fc.w_0", use_binary_format=True)
    np.testing.assert_array_equal(paddle.load(tmp_path)["fc.w_0"], RAMP)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    paddle.save([1], path := tmp_path / "net.pdparams")
    with pytest.raises(ValueError, match="Layer can't be saved"):
        paddle.save([np.zeros(100_000), paddle.nn.Linear(1, 1)], path)
    assert (paddle.load(path), os.listdir(tmp_path)) == ([1], ["net.pdparams"])


def test_async_save_keeps_the_values_of_its_call(tmp_path):
    tensor = paddle.to_tensor(RAMP)
    paddle.async_save({"w": tensor}, tmp_path / "w")
    tensor.zero_()
    paddle.clear_async_save_task_queue()
    np.testing.assert_array_equal(paddle.load(tmp_path / "w")["w"], RAMP)


@pytest.mark.parametrize("protocol", [2, 4])
def test_loading_takes_little_more_memory_than_the_tensors(tmp_path, protocol):
    paddle.save({str(i): paddle.rand([300_000]) for i in range(30)}, tmp_path / "big", protocol)
    tracemalloc.start()
    try:
        tensors = paddle.load(tmp_path / "big")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * sum(4 * x.size for x in tensors.values())


@pytest.mark.parametrize("name", ["linear.pdparams", "linear.pdopt", "nested.pdparams", "tensor.bin"])
def test_damaged_files_load_or_raise_a_format_error(name):
    whole, chance, refused = (SAMPLES / name).read_bytes(), random.Random(0), 0
    for _ in range(500):
        data = bytearray(whole[: chance.choice([len(whole), len(whole), chance.randrange(2, len(whole))])])
        for _ in range(chance.randrange(1, 4)):
            data[chance.randrange(1, len(data))] = chance.randrange(256)
        try:
            loaded(data)
        except FormatError:
            refused += 1
    assert refused > 250


def test_selected_rows_in_binary():
    rows = paddle.fluid.core.SelectedRows([4, 0], 9)
    rows.get_tensor().set(RAMP)
    back = loaded(saved(rows, use_binary_format=True))
    assert (back.rows(), back.height()) == ([4, 0], 9)
    np.testing.assert_array_equal(back.get_tensor(), RAMP)


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_large_tensors_are_written_from_their_own_memory(protocol, tmp_path):
    values = np.arange(600 * 500, dtype="float32").reshape(600, 500)
    tensors = {"a": paddle.to_tensor(values), "b": paddle.to_tensor(values).T}
    paddle.save(tensors, tmp_path / "m.pdparams", protocol)
    for loaded in (
        paddle.load(tmp_path / "m.pdparams"),
        pickle.loads((tmp_path / "m.pdparams").read_bytes()),
    ):
        np.testing.assert_array_equal(loaded["a"], values)
        np.testing.assert_array_equal(loaded["b"], values.T)
