import sys
from types import SimpleNamespace

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import callbacks, nn


class Signs(paddle.io.Dataset):
    """The label tells whether the first number is positive."""

    rows = np.random.RandomState(0).randn(32, 2).astype("float32")

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, i):
        return self.rows[i], np.array([self.rows[i, 0] > 0], "int64")


def prepared(rate=0.3, amp=None, width=2):
    net = nn.Linear(2, width, nn.initializer.Constant(0.0))
    specs = (
        paddle.static.InputSpec([None, 2], "float32", "x"),
        paddle.static.InputSpec([None, 1], "int64", "y"),
    )
    model = paddle.Model(net, *specs)
    optimizer = paddle.optimizer.Momentum(rate, parameters=net.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy(), amp)
    return model


@pytest.mark.parametrize("mode", [paddle.disable_static, paddle.enable_static])
def test_fit_evaluate_predict_and_resume(mode, tmp_path, capsys):
    mode()
    model = prepared()
    model.fit(Signs(), Signs(), batch_size=8, epochs=4, save_dir=tmp_path, save_freq=3)
    assert "step 4/4 - loss: " in capsys.readouterr().out
    assert {path.stem for path in tmp_path.iterdir()} == {"0", "3", "final"}
    (scores,) = model.predict(Signs(), batch_size=5, stack_outputs=True)
    accuracy = np.mean(scores.argmax(1) == (Signs.rows[:, 0] > 0))
    assert model.evaluate(Signs(), batch_size=5)["acc"] == accuracy > 0.9

    def two_more_steps():
        return [model.train_batch([Signs.rows], [np.zeros((32, 1), "int64")])[0][0] for _ in range(2)]

    losses = two_more_steps()
    model.load(tmp_path / "final")
    assert two_more_steps() == losses


def test_accumulated_batches_are_one_larger_step():
    parts, whole = prepared(0.1), prepared(0.2)
    parts.fit(Signs(), batch_size=16, accumulate_grad_batches=2, verbose=0)
    whole.fit(Signs(), batch_size=32, verbose=0)
    np.testing.assert_allclose(parts.network.weight, whole.network.weight, rtol=1e-5)


def test_amp_trains(virtual_gpus):
    model = prepared(amp={"level": "O1", "init_loss_scaling": 8.0})
    model.fit(Signs(), batch_size=8, epochs=3, verbose=0)
    assert model.evaluate(Signs(), 32, verbose=0)["acc"] > 0.9


def test_num_iters_counts_steps_and_the_schedule_follows():
    schedule = paddle.optimizer.lr.StepDecay(0.1, 1)
    prepared(schedule).fit(Signs(), Signs(), batch_size=8, num_iters=10, verbose=0)
    assert schedule.last_epoch == 6  # Four of the ten went to the evaluation.


def test_a_plateau_lowers_the_rate_and_then_stops_training():
    model, stop = prepared(1.0), callbacks.EarlyStopping(patience=3, min_delta=9)
    lower = callbacks.ReduceLROnPlateau(factor=0.5, patience=2, min_delta=9)
    model.fit(Signs(), Signs(), batch_size=32, epochs=9, callbacks=[stop, lower], verbose=0)
    assert (stop.stopped_epoch, model._optimizer.get_lr()) == (4, 0.5)


def test_visualdl_gets_each_step(monkeypatch):
    tags = []
    writer = SimpleNamespace(
        add_scalar=lambda tag, step, value: tags.append((tag, step)), close=lambda: tags.append("closed")
    )
    monkeypatch.setitem(sys.modules, "visualdl", SimpleNamespace(LogWriter=lambda _: writer))
    prepared().fit(Signs(), Signs(), batch_size=32, callbacks=callbacks.VisualDL("log"), verbose=0)
    assert tags == [("train/loss", 1), ("train/acc", 1), ("eval/loss", 0), ("eval/acc", 0), "closed"]


def test_a_checkpoint_that_does_not_fit(tmp_path):
    prepared().save(tmp_path / "net")
    with pytest.raises(ValueError, match=r"weight has shape \[2, 2\], not \[2, 3\]"):
        prepared(width=3).load(tmp_path / "net")
    with pytest.warns(UserWarning, match="skipped"):
        prepared(width=3).load(tmp_path / "net", skip_mismatch=True)


def test_summary_and_flops_of_lenet(capsys):
    net = paddle.vision.models.LeNet()
    net.fc[2].bias.trainable = False
    assert paddle.summary(net, (-1, 1, 28, 28)) == {"total_params": 61610, "trainable_params": 61600}
    assert "[1, 16, 10, 10]" in capsys.readouterr().out and net.features[0].training
    convolutions = 6 * 28 * 28 * (9 + 1) + 16 * 10 * 10 * (150 + 1)
    assert paddle.flops(net, [1, 1, 28, 28]) == convolutions + 400 * 120 + 120 * 84 + 84 * 10


def test_a_recurrent_network_counts_each_parameter_once():
    assert paddle.summary(nn.LSTM(2, 3), (1, 4, 2))["total_params"] == 4 * 3 * (2 + 3 + 2)
