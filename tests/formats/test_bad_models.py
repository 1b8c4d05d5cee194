"""Wrong, damaged and hostile model files."""

import os
import random
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import inference
from paddle_compat._formats import models, parameters
from paddle_compat._formats.files import FormatError
from paddle_compat._formats.schema import program_message

SAMPLES = Path(__file__).with_name("samples")


def edit(path, change):
    message = program_message().FromString(Path(path).read_bytes())
    change(message.blocks[0])
    Path(path).write_bytes(message.SerializeToString())


def rename(block, old, new):
    next(var for var in block.vars if var.name == old).name = new
    for slot in (slot for op in block.ops for slot in (*op.inputs, *op.outputs)):
        slot.variables[:] = [new if name == old else name for name in slot.variables]


@pytest.mark.parametrize("spell", [str, Path, os.path.dirname, "{}.pdmodel".format, "{}.pdiparams".format])
def test_any_spelling_of_the_path_works(spell, net, prefix, image):
    np.testing.assert_allclose(paddle.jit.load(spell(prefix))(image), net(paddle.to_tensor(image)), atol=1e-6)


@pytest.mark.parametrize("suffix", [".pdmodel", ".pdiparams"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[: len(data) // 2 + 1], "truncated"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (lambda data: b"<!DOCTYPE html><html>404</html>", "HTML"),
        (lambda data: b"PK\x03\x04 archive/data.pkl", "torch checkpoint"),
        (lambda data: b"\x80\x04}.", "checkpoint"),
    ],
)
def test_a_wrong_file_is_named_for_what_it_is(prefix, suffix, damage, cause):
    file = Path(prefix + suffix)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(FormatError, match=f"net{suffix} .*{cause}"):
        paddle.jit.load(prefix)


def test_swapped_paths(prefix):
    with pytest.raises(FormatError, match="swapped"):
        inference.create_predictor(inference.Config(f"{prefix}.pdiparams", f"{prefix}.pdmodel"))


def test_parameters_of_another_model(prefix):
    with pytest.raises(FormatError, match="doesn't fit the program"):
        models.read_model(f"{prefix}.pdmodel", SAMPLES / "2.6" / "jit_images" / "model.pdiparams")


def test_a_declared_size_is_checked_before_it_is_allocated(prefix):
    description = b"\x08\x05" + b"\x10\x80\x80\x80\x80\x04" * 2
    Path(f"{prefix}.pdiparams").write_bytes(struct.pack("<IQIi", 0, 0, 0, len(description)) + description)
    with pytest.raises(FormatError, match=f"needs {2**62} more bytes"):
        paddle.jit.load(prefix)


def test_missing_ops_are_all_listed(prefix):
    def change(block):
        block.ops[1].type, block.ops[2].type = "first_stranger", "second_stranger"

    edit(f"{prefix}.pdmodel", change)
    with pytest.raises(NotImplementedError, match=r"first_stranger, second_stranger.*register_op"):
        paddle.jit.load(prefix)


def test_a_model_may_not_write_files(prefix):
    edit(f"{prefix}.pdmodel", lambda block: block.ops.add(type="save"))
    with pytest.raises(FormatError, match="reaches outside"):
        paddle.jit.load(prefix)


def test_a_name_is_never_evaluated(net, prefix, image):
    edit(f"{prefix}.pdmodel", lambda block: rename(block, "x", "'); 1 / 0 #\n"))
    np.testing.assert_allclose(paddle.jit.load(prefix)(image), net(paddle.to_tensor(image)), atol=1e-6)


@pytest.mark.parametrize("name", ["../weights", "a/../../weights", "..\\weights", "{outside}"])
def test_a_name_stays_inside_the_folder(name, tmp_path):
    folder = shutil.copytree(SAMPLES / "1.8" / "fluid_model_folder", tmp_path / "model")
    shutil.copy(folder / "fc_0.w_0", tmp_path / "weights")
    edit(
        folder / "__model__",
        lambda block: rename(block, "fc_0.w_0", name.format(outside=tmp_path / "weights")),
    )
    with pytest.raises(FormatError, match="can't be used as a file"):
        paddle.jit.load(folder)


def test_a_failed_save_leaves_the_old_model_whole(net, prefix, monkeypatch):
    def full_disk(file, value):
        file.write(b"part")
        raise OSError("No space left on device")

    before = {file: file.read_bytes() for file in Path(prefix).parent.iterdir()}
    monkeypatch.setattr(parameters, "write_tensor", full_disk)
    with pytest.raises(OSError, match="No space"):
        paddle.jit.save(net.head, prefix, [paddle.ones([1, 3])])
    assert {file: file.read_bytes() for file in Path(prefix).parent.iterdir()} == before


@pytest.mark.parametrize(
    ("release", "suffix"), [("2.4", ".pdmodel"), ("2.6", ".pdmodel"), ("3.3", ".json"), ("2.6", ".pdiparams")]
)
def test_fuzzing_gives_a_model_or_a_clear_error(release, suffix, tmp_path):
    folder = shutil.copytree(SAMPLES / release / "jit_branches", tmp_path / "model")
    file, draw, refused = folder / f"model{suffix}", random.Random(5), 0
    whole = file.read_bytes()
    for _ in range(150):
        data = bytearray(whole)
        for at in draw.sample(range(len(data)), draw.choice([1, 1, 3])):
            data[at : at + draw.choice([1, 1, 1, 8])] = [
                draw.choice([*b"0123456789", 0, 1, 255, draw.randrange(256)])
            ]
        file.write_bytes(data)
        try:
            models.read_model(*models.locate(folder))
        except (FormatError, NotImplementedError):
            refused += 1
    assert refused > 20
