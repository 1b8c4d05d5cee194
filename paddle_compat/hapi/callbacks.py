"""What `Model.fit`, `evaluate` and `predict` call as they go."""

import math
import numbers
import os
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from ..distributed import get_rank
from ..optimizer import lr
from ..utils import try_import
from .progressbar import ProgressBar

__all__ = [
    "Callback",
    "EarlyStopping",
    "LRScheduler",
    "ModelCheckpoint",
    "ProgBarLogger",
    "ReduceLROnPlateau",
    "VisualDL",
    "WandbCallback",
]

#: A dict of the latest loss and metrics, by name, with "step" and "batch_size".
Logs = Any


class Callback:
    """A subclass overrides the events that it wants. `params` holds epochs, steps, verbose and metrics."""

    model: Any = None
    params: dict[str, Any]

    def __init__(self) -> None:
        self.params = {}

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_begin(self, logs: Logs = None) -> None: ...
    def on_train_end(self, logs: Logs = None) -> None: ...
    def on_eval_begin(self, logs: Logs = None) -> None: ...
    def on_eval_end(self, logs: Logs = None) -> None: ...
    def on_predict_begin(self, logs: Logs = None) -> None: ...
    def on_predict_end(self, logs: Logs = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None: ...
    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None: ...
    def on_train_batch_end(self, step: int, logs: Logs = None) -> None: ...
    def on_eval_batch_begin(self, step: int, logs: Logs = None) -> None: ...
    def on_eval_batch_end(self, step: int, logs: Logs = None) -> None: ...
    def on_predict_batch_begin(self, step: int, logs: Logs = None) -> None: ...
    def on_predict_batch_end(self, step: int, logs: Logs = None) -> None: ...


class CallbackList:
    """Passes each event to every callback. A `mode` is "train", "eval" or "predict"."""

    def __init__(self, callbacks: Sequence[Callback] = ()) -> None:
        self.callbacks = list(callbacks)

    def __iter__(self) -> Iterator[Callback]:
        return iter(self.callbacks)

    def call(self, method: str, *args: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, method)(*args)

    def on_begin(self, mode: str, logs: Logs = None) -> None:
        self.call(f"on_{mode}_begin", logs)

    def on_end(self, mode: str, logs: Logs = None) -> None:
        self.call(f"on_{mode}_end", logs)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self.call("on_epoch_begin", epoch, logs)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self.call("on_epoch_end", epoch, logs)

    def on_batch_begin(self, mode: str, step: int, logs: Logs = None) -> None:
        self.call(f"on_{mode}_batch_begin", step, logs)

    def on_batch_end(self, mode: str, step: int, logs: Logs = None) -> None:
        self.call(f"on_{mode}_batch_end", step, logs)


def config_callbacks(
    callbacks: Any = None,
    model: Any = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    log_freq: int = 2,
    verbose: int = 2,
    save_freq: int = 1,
    save_dir: str | None = None,
    metrics: list[str] | None = None,
) -> CallbackList:
    """The user's callbacks, with a logger, a checkpoint and a schedule where they have none."""
    chosen = list(callbacks) if isinstance(callbacks, list | tuple) else [callbacks] if callbacks else []
    if verbose and not any(isinstance(given, ProgBarLogger) for given in chosen):
        chosen.insert(0, ProgBarLogger(log_freq, verbose))
    for default in (ModelCheckpoint(save_freq, save_dir), LRScheduler()):
        if not any(isinstance(given, type(default)) for given in chosen):
            chosen.append(default)
    params = {"batch_size": batch_size, "epochs": epochs, "steps": steps, "verbose": verbose}
    for callback in chosen:
        callback.set_model(model)
        callback.set_params(params | {"metrics": metrics or []})
        if isinstance(callback, EarlyStopping):
            callback.save_dir = save_dir
    return CallbackList(chosen)


class _Pass:
    """The progress of one pass over some data."""

    def __init__(self, steps: int | None, names: Sequence[str], verbose: int, log_freq: int) -> None:
        self.steps, self.names, self.verbose, self.log_freq = steps, names, verbose, log_freq
        self.bar = ProgressBar(steps or None, verbose=verbose)
        self.done = self.samples = 0
        self.reading = self.computing = 0.0
        self._mark = time.perf_counter()

    def _lap(self) -> float:
        before, self._mark = self._mark, time.perf_counter()
        return self._mark - before

    def batch_begins(self) -> None:
        self.reading += self._lap()

    def batch_ends(self, logs: Logs) -> None:
        self.computing += self._lap()
        self.done += 1
        self.samples += (logs or {}).get("batch_size", 1)
        if self.done % self.log_freq == 0 and self.done != self.steps:
            self.show(logs)

    def show(self, logs: Logs) -> None:
        values = [(name, logs[name]) for name in self.names if name in (logs or {})]
        if self.verbose == 3 and self.done:
            values += [
                ("avg_reader_cost", f"{self.reading / self.done:.5f} sec"),
                ("avg_batch_cost", f"{self.computing / self.done:.5f} sec"),
                ("ips", f"{self.samples / (self.reading + self.computing):.5f} samples/sec"),
            ]
        self.bar.update(self.done, values)


class ProgBarLogger(Callback):
    """`verbose` is 0 for silence, 1 for a bar, 2 for a line each `log_freq` steps, and 3 to add timings."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        self.log_freq, self.verbose = log_freq, verbose

    def _say(self, line: str) -> None:
        if self.verbose and get_rank() == 0:
            print(line)

    def _start(self, title: str, plan: dict[str, Any]) -> None:
        self._say(title)
        verbose = self.verbose if get_rank() == 0 else 0
        self._pass = _Pass(plan.get("steps"), plan.get("metrics", []), verbose, self.log_freq)

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._start(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params)

    def on_eval_begin(self, logs: Logs = None) -> None:
        self._start("Eval begin...", logs)

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._start("Predict begin...", logs)

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        self._pass.batch_begins()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self._pass.batch_ends(logs)

    on_eval_batch_begin = on_predict_batch_begin = on_train_batch_begin
    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._pass.show(logs)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._pass.show(logs)
        self._say(f"Eval samples: {self._pass.samples}")

    def on_predict_end(self, logs: Logs = None) -> None:
        self._pass.show(logs)
        self._say(f"Predict samples: {self._pass.samples}")


class ModelCheckpoint(Callback):
    def __init__(self, save_freq: int = 1, save_dir: str | None = None) -> None:
        self.save_freq, self.save_dir = save_freq, save_dir

    def _save(self, name: str) -> None:
        if self.model and self.save_dir and get_rank() == 0:
            path = os.path.join(self.save_dir, name)
            print(f"save checkpoint at {os.path.abspath(path)}")
            self.model.save(path)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs = None) -> None:
        self._save("final")


def _rate_of(model: Any) -> Any:
    return getattr(model._optimizer, "_learning_rate", None)


class LRScheduler(Callback):
    """Steps the optimizer's schedule after each batch, or each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        if by_step and by_epoch:
            raise ValueError("Only one of by_step and by_epoch can be set.")
        self.by_step, self.by_epoch = by_step, by_epoch

    def _step(self, wanted: bool) -> None:
        if wanted and isinstance(schedule := _rate_of(self.model), lr.LRScheduler):
            schedule.step()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self._step(self.by_step)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._step(self.by_epoch)


def _number(value: Any) -> Any:
    """A log entry as one number, or None. The loss is a list."""
    value = value[0] if isinstance(value, list | tuple) else value
    return value if isinstance(value, numbers.Number) else None


class _Monitor(Callback):
    """Watches one of the evaluation's results. In "auto" mode, only a name with "acc" in it should rise."""

    def __init__(self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            warnings.warn(f"The mode {mode!r} is unknown, so 'auto' is used.", stacklevel=3)
        self.monitor, self.patience, self.verbose, self.min_delta = monitor, patience, verbose, abs(min_delta)
        self._sign = 1 if mode == "max" or (mode != "min" and "acc" in monitor) else -1
        self.on_train_begin()

    def _current(self, logs: Logs) -> Any:
        if self.monitor not in (logs or {}):
            warnings.warn(
                f"{type(self).__name__} watches {self.monitor!r}, which isn't logged.", stacklevel=2
            )
            return None
        return _number(logs[self.monitor])

    def _beats(self, current: float, best: float) -> bool:
        return self._sign * (current - best) > self.min_delta


class EarlyStopping(_Monitor):
    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        self.baseline, self.save_best_model, self.stopped_epoch = baseline, save_best_model, 0
        self.save_dir: str | None = None
        super().__init__(monitor, mode, patience, verbose, min_delta)

    def on_train_begin(self, logs: Logs = None) -> None:
        self.wait_epoch = 0
        self.best_value = -self._sign * math.inf if self.baseline is None else self.baseline

    def on_eval_end(self, logs: Logs = None) -> None:
        if (current := self._current(logs)) is None:
            return
        self.stopped_epoch += 1
        self.wait_epoch += 1
        if self._beats(current, self.best_value):
            self.best_value, self.wait_epoch = current, 0
            if self.save_best_model and self.save_dir is not None:
                self.model.save(os.path.join(self.save_dir, "best_model"))
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Epoch {self.stopped_epoch}: Early stopping.")


class ReduceLROnPlateau(_Monitor):
    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"factor must be less than 1, not {factor}.")
        self.factor, self.cooldown, self.min_lr, self.epoch = factor, cooldown, min_lr, 0
        super().__init__(monitor, mode, patience, verbose, min_delta)

    def on_train_begin(self, logs: Logs = None) -> None:
        self.best, self.wait, self.cooldown_counter = -self._sign * math.inf, 0, 0

    def on_eval_end(self, logs: Logs = None) -> None:
        if (current := self._current(logs)) is None:
            return
        if not isinstance(_rate_of(self.model), float):
            warnings.warn(
                "ReduceLROnPlateau needs an optimizer whose learning rate is a float.", stacklevel=2
            )
            return
        self.epoch += 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self._beats(current, self.best):
            self.best, self.wait = current, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and (old := self.model._optimizer.get_lr()) > self.min_lr:
                new = float(max(old * self.factor, self.min_lr))
                self.model._optimizer.set_lr(new)
                self.wait, self.cooldown_counter = 0, self.cooldown
                if self.verbose and get_rank() == 0:
                    print(f"\nEpoch {self.epoch}: ReduceLROnPlateau reducing learning rate to {new}.")


class _Tracker(Callback):
    """Rank 0 reports the metrics of each training step, and of each evaluation by its epoch."""

    epoch = train_step = 0
    _fitting = False

    def _write(self, mode: str, step: int, scalars: dict[str, Any]) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        raise NotImplementedError

    def _report(self, mode: str, step: int, logs: Logs) -> None:
        found = {f"{mode}/{name}": _number((logs or {}).get(name)) for name in self.params["metrics"]}
        if get_rank() == 0:
            self._write(mode, step, {tag: value for tag, value in found.items() if value is not None})

    def on_train_begin(self, logs: Logs = None) -> None:
        self._fitting, self.train_step = True, 0

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self.train_step += 1
        self._report("train", self.train_step, logs)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._report("eval", self.epoch, logs)
        if not self._fitting:
            self._close()

    def on_train_end(self, logs: Logs = None) -> None:
        self._fitting = False
        self._close()


class VisualDL(_Tracker):
    def __init__(self, log_dir: str) -> None:
        self.log_dir = log_dir
        self.writer: Any = None

    def _write(self, mode: str, step: int, scalars: dict[str, Any]) -> None:
        self.writer = self.writer or try_import("visualdl").LogWriter(self.log_dir)
        for tag, value in scalars.items():
            self.writer.add_scalar(tag=tag, step=step, value=value)

    def _close(self) -> None:
        if self.writer is not None:
            self.writer.close()
            self.writer = None


class WandbCallback(_Tracker):
    """The arguments are those of `wandb.init`. A run that is already open is used instead."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        wandb = try_import("wandb")
        self.run: Any = None
        if get_rank() == 0:
            self.run = wandb.run or wandb.init(
                project=project, entity=entity, name=name, dir=dir, mode=mode, job_type=job_type, **kwargs
            )
            for prefix, axis in (("train", "train/step"), ("eval", "epoch")):
                self.run.define_metric(axis)
                self.run.define_metric(f"{prefix}/*", step_metric=axis)

    def _write(self, mode: str, step: int, scalars: dict[str, Any]) -> None:
        self.run.log({"train/step" if mode == "train" else "epoch": step, **scalars})

    def _close(self) -> None:
        if self.run is not None:
            self.run.finish()
