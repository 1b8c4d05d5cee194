import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
import paddle_compat.distributed as dist
from paddle_compat.distributed.flex_checkpoint.dcp.full_param import full_param
from paddle_compat.distributed.flex_checkpoint.dcp.metadata import (
    LocalTensorIndex,
    LocalTensorMetadata,
    Metadata,
)


def sharded(**arrays):
    return dist.build_sharded_state_dict(
        {k.replace("_", "."): paddle.to_tensor(v) for k, v in arrays.items()}
    )


def converted(state, *statements, reverse=False):
    config = {"aoa_statements": list(statements), "aoa_config_reverse": reverse}
    return {name: value.tolist() for name, value in full_param(state, config)}


@pytest.mark.parametrize("safetensors", [False, True])
def test_a_layer_and_its_optimizer_come_back(tmp_path, safetensors):
    def trained(x):
        layer = paddle.nn.Sequential(paddle.nn.Linear(2, 2))
        optimizer = paddle.optimizer.AdamW(parameters=layer.parameters())
        layer(paddle.full([1, 2], x)).sum().backward()
        optimizer.step()
        return layer.sharded_state_dict() | optimizer.sharded_state_dict(layer.sharded_state_dict())

    source, target = trained(1.0), trained(2.0)
    dist.save_state_dict(source, tmp_path, safetensors=safetensors)
    dist.load_state_dict(target, tmp_path)
    assert "0.weight.moment1_0" in target and (tmp_path / "0.metadata").is_file()
    assert all(target[key].local_tensor.tolist() == source[key].local_tensor.tolist() for key in source)


def test_the_parts_that_paddles_ranks_wrote_are_joined(tmp_path):
    places = [LocalTensorMetadata((0, rank), (2, 1)) for rank in (0, 1)]
    files = {LocalTensorIndex("m.w", (0, rank)): f"{rank}_0.distcp" for rank in (0, 1)}
    paddle.save(Metadata({"m.w": places}, files), tmp_path / "0.metadata")
    for rank in (0, 1):
        paddle.save({"m.w": paddle.to_tensor([[rank], [rank + 2]])}, tmp_path / f"{rank}_0.distcp")
    state = {"m": {"w": paddle.zeros([2, 2], "int64")}}
    dist.load_state_dict(state, tmp_path)
    assert (
        state["m"]["w"].tolist() == dist.load_merged_state_dict(tmp_path)["m.w"].tolist() == [[0, 1], [2, 3]]
    )
    with pytest.raises(ValueError, match=r"m\.w has the shape"):
        dist.load_state_dict({"m.w": paddle.zeros([4])}, tmp_path)


def test_hugging_face_weights_are_converted_as_they_load(tmp_path):
    gate, up = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 8]])
    values = {"l.0.gate": paddle.to_tensor(gate), "l.0.up": paddle.to_tensor(up)}
    paddle.save(values, tmp_path / "model.safetensors", safetensors=True)
    state = sharded(m_0_w=np.zeros((2, 4), "float16"), own=[9.0])
    statements = ["l.$LAYER_ID.gate^T, l.$LAYER_ID.up^T -> m.$LAYER_ID.w, fused_ffn", "_ -> own"]
    dist.load_state_dict(state, tmp_path, aoa_config={"aoa_statements": statements}, safetensors=True)
    assert state["m.0.w"].local_tensor.tolist() == np.hstack([gate.T, up.T]).tolist()
    assert state["own"].local_tensor.tolist() == [9.0]


@pytest.mark.parametrize(
    ("fusion", "order"), [("fused_qkv", [0, 1, 4, 6, 2, 3, 5, 7]), ("fused_qkv_old", [*range(8)])]
)
def test_fused_heads_and_the_reverse(fusion, order):
    statement = f"q, k, v -> qkv, {fusion}, num_heads=4, num_key_value_groups=2, axis=0"
    apart = {"q": [0, 1, 2, 3], "k": [4, 5], "v": [6, 7]}
    assert converted(sharded(**apart), statement) == {"qkv": order}
    assert converted(sharded(qkv=order), statement, reverse=True) == apart


def test_patterns():
    state = sharded(e_2=[2], e_10=[10], gone=[0], kept=[1])
    assert converted(state, "e.* -> all, axis=0", "gone -> _") == {"all": [2, 10], "kept": [1]}
    assert converted(sharded(a=[1, 2]), "a -> b[0:2], axis=0") == {"b_0": [1], "b_1": [2]}


@given(
    st.lists(st.sampled_from(["a", "b", "a^T", "_", "->", ",", "axis=0", "=", "[", "fused_ffn", "*", "?"]))
)
def test_any_statement_converts_or_is_refused(words):
    try:
        results = converted(sharded(a=[[1, 2], [3, 4]]), " ".join(words))
        assert all({*np.ravel(value)} <= {1, 2, 3, 4} for value in results.values())
    except ValueError as error:
        assert str(error)


def test_merging_never_gives_an_older_checkpoint_than_the_latest(tmp_path):
    dist.save_state_dict({"w": paddle.zeros([2])}, tmp_path, unique_id=0)
    os.utime(tmp_path / "0.metadata", (0, 0))
    dist.save_state_dict({"w": paddle.ones([2])}, tmp_path)
    with pytest.raises(NotImplementedError, match="plain state dict"):
        dist.load_merged_state_dict(tmp_path)
    assert dist.load_merged_state_dict(tmp_path, unique_id=0)["w"].tolist() == [0, 0]


def test_one_of_a_pair_of_groups_is_refused():
    with pytest.raises(ValueError, match="both h_group and v_group"):
        list(full_param({}, h_group=dist.get_group()))
