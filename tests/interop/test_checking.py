from pathlib import Path

import numpy as np
import pytest
import torch
from converting import assert_same, converted, exported, noise

import paddle_compat as paddle
from paddle_compat._formats import models
from paddle_compat.interop.checking import ConversionError, Reference
from paddle_compat.migrate.cli import main

pytestmark = pytest.mark.cpu


def reference_of(prefix):
    return Reference(models.read_model(*models.locate(prefix)))


def refusal(capsys, prefix, *options):
    with pytest.raises(SystemExit):
        main(["convert", prefix, "--to", "pt2", *options])
    assert not Path(f"{prefix}.pt2").exists()
    message = capsys.readouterr().err
    assert message.count("\n") <= 4
    return message


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (lambda x: x * 2.01, "is off by 5.0e-03"),
        (lambda x: x * 2 if len(x) == 2 else x, r"x=\[1, 3\].*\n.*--fixed"),
        (lambda x: x.double() * 2, "is float64.*, not float32"),
        (lambda x: x * torch.nan, "doesn't match"),
        (lambda x: x.reshape(2, 3) * 2, r"fails at x=\[1, 3\]"),
    ],
)
def test_a_mismatch_at_any_size_is_an_error(run, words, tmp_path):
    reference = reference_of(exported(tmp_path, lambda x: [x * 2], x=([None, 3],)))
    assert reference.check(lambda x: x * 2).count("relative error 0.0e+00") == 3
    with pytest.raises(ConversionError, match=words):
        reference.check(run)


def test_chance_excuses_only_the_result_that_it_moves(tmp_path):
    reference = reference_of(exported(tmp_path, lambda x: [x + paddle.rand([50]), x * 2], x=([50],)))
    assert "rounding or chance" in reference.check(lambda x: (x + torch.rand(50), x * 2))
    with pytest.raises(ConversionError, match="is off by"):
        reference.check(lambda x: (x + torch.rand(50), x * 3))


def test_a_size_that_tracing_fixes_is_an_error_unless_it_is_asked_for(tmp_path, capsys):
    prefix = exported(tmp_path, lambda x: [paddle.eye(paddle.shape(x)[0]) @ x], x=([None, 3],))
    message = refusal(capsys, prefix)
    assert "fixes axis 0 of 'x'" in message and "The op eye" in message
    assert_same(prefix, converted(prefix, "pt2", "--shape", "x=5,3", "--fixed"), x=noise(5, 3))


def test_a_refusal_names_the_op_and_the_way_round(tmp_path, capsys):
    def build(boxes, scores):
        return [paddle.fluid.layers.multiclass_nms(boxes, scores, 0.1, 5, 5, background_label=-1)]

    message = refusal(capsys, exported(tmp_path, build, boxes=([1, 4, 8],), scores=([1, 2, 4],)))
    assert "multiclass_nms" in message and "polygons" in message and "--to torch" in message


def test_a_model_that_refuses_made_up_inputs_is_checked_with_real_ones(tmp_path, capsys):
    prefix = exported(tmp_path, lambda x, rows: [x.reshape([rows, 7]) * 2], x=([707],), rows=([1], "int64"))
    converted(prefix, "pt2")
    assert "NOT CHECKED" in capsys.readouterr().out
    np.savez(tmp_path / "real.npz", x=noise(707), rows=[101])
    converted(prefix, "pt2", "--inputs", str(tmp_path / "real.npz"))
    assert "relative error" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--shape", "y=1,2"], "no input 'y'"),
        (["--shape", "x=2,3,4,4"], "has shape [-1, 2, -1, -1]"),
        (["--inputs", __file__], "not a .npz"),
    ],
)
def test_bad_options_are_named(options, words, prefix, capsys):
    assert words in refusal(capsys, prefix, *options)
