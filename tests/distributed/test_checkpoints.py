"""Distributed checkpoints, on one rank. `tools/rank_checks/checkpoints.py` has those on several."""

import argparse
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed.checkpoint as dcp
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._formats.files import FormatError
from paddle_compat.distributed import load_state_dict, save_state_dict
from paddle_compat.distributed.checkpoint.reading import DataReader

#: Saved by release 0.1.
SAMPLE = Path(__file__).parent / "samples" / "state_dict_0_1"


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def loaded(path):
    load_state_dict(state := {}, path)
    return state


def test_the_first_releases_checkpoint_opens_whole():
    state = loaded(SAMPLE)
    assert state.pop("half").dtype == paddle.bfloat16
    assert [state.pop(key).tolist() for key in ("w", "array", "rng")] == [[[1, 2], [3, 4]], [0, 1, 2], [1, 1]]
    (tensor, pair), (torch_tensor,) = state.pop("history"), state.pop("torch_list")
    assert isinstance(tensor, paddle.Tensor) and (tensor.tolist(), pair, torch_tensor.tolist()) == (
        [5],
        (1, None),
        [1],
    )
    assert state == {"opt": {"LR_Scheduler": {"last_epoch": 3, "last_lr": 0.1}}, "name": "run", "best": 0.25}


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_save_removes_only_what_saves_wrote(tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    paddle.save({"w": 1}, tmp_path / "version_1" / "best.pdparams")
    dcp.save({"theirs": torch.ones(1)}, checkpoint_id=tmp_path / "version_7", no_dist=True)
    before = set(tmp_path.rglob("*"))
    save_state_dict({"step": 0}, tmp_path)
    (notes := tmp_path / "distcp_save_0" / "notes.txt").touch()
    for step in 1, 2:
        save_state_dict({"step": step}, tmp_path)
    last = tmp_path / "distcp_save_2"
    assert set(tmp_path.rglob("*")) == before | {notes, notes.parent, last, *last.iterdir()}
    assert loaded(tmp_path) == {"step": 2}


def test_plain_objects_load(tmp_path):
    save_state_dict(state := {"args": argparse.Namespace(out=Path("a")), "loss": np.float32(2)}, tmp_path)
    assert loaded(tmp_path) == state


def test_a_value_runs_code_only_if_trusted(tmp_path, monkeypatch):
    save_state_dict({"step": [MakesFolder(tmp_path / "ran")]}, tmp_path)
    with pytest.raises(FormatError, match=r"step.*mkdir.*PADDLE_COMPAT_TRUST_PICKLES"):
        loaded(tmp_path)
    assert not (tmp_path / "ran").exists()
    monkeypatch.setenv("PADDLE_COMPAT_TRUST_PICKLES", "1")
    loaded(tmp_path)
    assert (tmp_path / "ran").exists()


def test_metadata_runs_no_code(tmp_path):
    save_state_dict({"step": 1}, tmp_path)
    next(tmp_path.rglob(".metadata")).write_bytes(pickle.dumps(MakesFolder(tmp_path / "ran")))
    with pytest.raises(FormatError, match="mkdir"):
        loaded(tmp_path)
    assert not (tmp_path / "ran").exists()


@given(st.integers(0, 1500))
def test_cut_metadata_is_named(tmp_path_factory, size):
    folder = tmp_path_factory.mktemp("cut")
    (folder / ".metadata").write_bytes((SAMPLE / "version_0" / ".metadata").read_bytes()[:size])
    with pytest.raises(FormatError, match="metadata is damaged"):
        DataReader(folder).read_metadata()


def test_a_save_that_fails_keeps_the_checkpoint_before(tmp_path):
    with pytest.raises(FileNotFoundError, match="no complete checkpoint"):
        load_state_dict({}, tmp_path)
    save_state_dict({"w": paddle.ones([2]), "step": 1}, tmp_path)
    with pytest.raises(Exception, match="pickle|local object"):
        save_state_dict({"w": paddle.zeros([2]), "step": lambda: 2}, tmp_path)
    load_state_dict(state := {}, tmp_path)
    assert (state["w"].tolist(), state["step"]) == ([1, 1], 1)
    with pytest.raises(KeyError, match="has no v"):
        load_state_dict({"v": paddle.ones([2])}, tmp_path)
    with pytest.raises(ValueError, match="mismatch"):
        load_state_dict({"w": paddle.ones([3])}, tmp_path)
    save_state_dict(state, tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
