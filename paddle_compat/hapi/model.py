"""Model: a network with a training loop."""

import inspect
import itertools
import math
import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import distributed
from .._core.checks import check_choice
from .._core.place import as_place, current_place, on_place
from .._core.state import state
from .._formats.files import together
from ..io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset, checkpoints
from ..io.datasets import require
from ..metric import Metric
from ..nn import Layer
from ..utils import flatten
from .callbacks import CallbackList, EarlyStopping, config_callbacks
from .model_summary import summary
from .runners import CAST_OPTIONS, SCALER_OPTIONS, EagerRunner, ProgramRunner, to_list

__all__ = ["Model"]


def prepare_distributed_context(place: Any = None) -> None:
    """Connect the ranks, if there are several."""
    if distributed.get_world_size() > 1:
        with on_place(as_place(place)):
            distributed.init_parallel_env()


class _SeenInput(NamedTuple):
    shape: list[int]
    dtype: Any
    name: str | None


def _steps(loader: Any) -> int | None:
    try:
        return len(loader)
    except (TypeError, ValueError):
        return None


class Model:
    """`inputs` and `labels` are InputSpecs. Without them, a batch's first fields are `forward`'s arguments."""

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        if state.static and inputs is None:
            raise TypeError("In static mode, Model needs inputs: an InputSpec, or a list or dict of them.")
        self.network, self.mode, self.stop_training = network, "train", False
        self._inputs, self._labels = self._specs(inputs), self._specs(labels)
        self._seen_inputs: list[_SeenInput] = []
        self._optimizer: Any = None
        self._loss: Any = None
        self._metrics: list[Metric] = []
        self._place = current_place()
        #: How many samples of the data being evaluated are still to come. Those after them are padding.
        self._unseen: int | None = None
        self._runner = ProgramRunner(self) if state.static else EagerRunner(self)

    def _arguments(self) -> list[str]:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]

    def _specs(self, given: Any) -> list[Any]:
        specs = (
            [given[name] for name in self._arguments() if name in given]
            if isinstance(given, dict)
            else to_list(given)
        )
        if any(spec.name is None for spec in specs):
            raise ValueError("Each InputSpec of a Model needs a name.")
        return specs

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        return self.network.parameters(*args, **kwargs)

    def prepare(
        self, optimizer: Any = None, loss: Any = None, metrics: Any = None, amp_configs: Any = None
    ) -> None:
        """`amp_configs` is a level such as "O1", or a dict of "level" and options of auto_cast and GradScaler."""
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a Layer or a function, not {type(loss).__name__}.")
        require(all(isinstance(metric, Metric) for metric in to_list(metrics)), "metrics must be Metrics.")
        options = (
            {"level": amp_configs} if isinstance(amp_configs, str) else dict(amp_configs or {"level": "O0"})
        )
        level = options.pop("level", "O1")
        check_choice(level, "The AMP level", ("O0", "O1", "O2"))
        for name in options:
            known = (*CAST_OPTIONS, *SCALER_OPTIONS, *(["use_fp16_guard"] if state.static else []))
            check_choice(name, "A key of amp_configs", known)
        self._optimizer, self._loss, self._metrics = optimizer, loss, to_list(metrics)
        self._place = current_place()
        self._runner.prepare(level, options)

    def _run(self, mode: str, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        self.mode, inputs = "test" if mode == "predict" else mode, to_list(inputs)
        if not (self._inputs or self._seen_inputs):
            names = itertools.chain(self._arguments(), itertools.repeat(None))
            self._seen_inputs = [_SeenInput(list(x.shape), x.dtype, name) for x, name in zip(inputs, names)]
        outputs, losses, measured = self._runner.run(mode, inputs, to_list(labels), update)
        if mode != "train" and distributed.get_world_size() > 1:
            outputs, *measured = self._gathered([outputs, *measured])
        if mode == "predict":
            return outputs
        scores = [metric.update(*values) for metric, values in zip(self._metrics, measured)]
        return (losses, scores) if losses and scores else losses or scores

    def _gathered(self, groups: list[list[np.ndarray]]) -> list[list[np.ndarray]]:
        """Every rank's rows of each array, without the samples that were repeated to even the ranks out."""
        ranks: list[Any] = [None] * distributed.get_world_size()
        torch.distributed.all_gather_object(ranks, groups)
        joined = [[np.concatenate(parts)[: self._unseen] for parts in zip(*group)] for group in zip(*ranks)]
        if self._unseen is not None:
            self._unseen -= next((len(array) for group in joined for array in group), 0)
        return joined

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """The losses, or the losses and the metrics. Without `update`, gradients add up until the next one."""
        require(self._optimizer and self._loss, "To train, call prepare() with an optimizer and a loss.")
        return self._run("train", inputs, labels, update)

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        return self._run("eval", inputs, labels)

    def predict_batch(self, inputs: Any) -> list[np.ndarray]:
        return self._run("predict", inputs)

    def _loader(
        self, data: Any, batch_size: int, workers: int, shuffle: bool = False, drop_last: bool = False
    ) -> Any:
        if not isinstance(data, Dataset):
            return data
        if isinstance(data, IterableDataset):
            return DataLoader(
                data, places=self._place, batch_size=batch_size, drop_last=drop_last, num_workers=workers
            )
        sampler = DistributedBatchSampler(data, batch_size, shuffle=shuffle, drop_last=drop_last)
        return DataLoader(data, places=self._place, batch_sampler=sampler, num_workers=workers)

    def _metrics_name(self) -> list[str]:
        return ["loss"] * bool(self._loss) + [
            name for metric in self._metrics for name in to_list(metric.name())
        ]

    def _batches(
        self,
        loader: Iterable[Any],
        mode: str,
        callbacks: CallbackList,
        logs: dict[str, Any],
        limit: int | None,
    ) -> Iterator[tuple[int, list[Any], list[Any]]]:
        """Each step's number, inputs and labels, between the callbacks for its beginning and its end."""
        count = len(self._inputs or self._arguments())
        self._unseen = _steps(loader.dataset) if isinstance(loader, DataLoader) else None
        for step, batch in enumerate(itertools.islice(loader, limit)):
            fields = flatten(batch)
            shape, split = (
                fields[0].shape,
                count or len(fields) - (0 if mode == "predict" else len(self._labels) or 1),
            )
            callbacks.on_batch_begin(mode, step, logs)
            yield step, fields[:split], fields[split:]
            logs.update(
                step=step,
                batch_size=(shape() if callable(shape) else shape)[0] * distributed.get_world_size(),
            )
            callbacks.on_batch_end(mode, step, logs)
        self._unseen = None

    def _pass(
        self, loader: Any, mode: str, callbacks: CallbackList, limit: int | None = None, accumulate: int = 1
    ) -> dict[str, Any]:
        logs: dict[str, Any] = {}
        last = _steps(loader)
        for step, inputs, labels in self._batches(loader, mode, callbacks, logs, limit):
            if mode == "train":
                result = self.train_batch(inputs, labels, (step + 1) % accumulate == 0 or step + 1 == last)
            else:
                result = self.eval_batch(inputs, labels)
            values = [[x.item() for x in (result[0] if self._metrics else result)]] if self._loss else []
            values += [score for metric in self._metrics for score in to_list(metric.accumulate())]
            logs.update(zip(self._metrics_name(), values, strict=True))
        for metric in self._metrics:
            metric.reset()
        return logs

    def _evaluate(self, loader: Any, callbacks: CallbackList, limit: int | None = None) -> dict[str, Any]:
        steps = min(filter(None, (_steps(loader), limit)), default=None)
        callbacks.on_begin("eval", {"steps": steps, "metrics": self._metrics_name()})
        logs = self._pass(loader, "eval", callbacks, limit)
        callbacks.on_end("eval", logs)
        return logs

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: Any = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Any = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train on a Dataset or a DataLoader. `num_iters` counts evaluation's steps too, and overrides `epochs`."""
        require(train_data is not None, "fit needs train_data.")
        require(num_iters is None or num_iters > 0, "num_iters must be positive.")
        train_size, eval_size = (
            batch_size if isinstance(batch_size, list | tuple) else (batch_size, batch_size)
        )
        train_loader = self._loader(train_data, train_size, num_workers, shuffle, drop_last)
        eval_loader = self._loader(eval_data, eval_size, num_workers)
        steps = _steps(train_loader)
        if num_iters and steps:
            epochs, steps = math.ceil(num_iters / steps), min(num_iters, steps)
        events = config_callbacks(
            callbacks, self, None, epochs, steps, log_freq, verbose, save_freq, save_dir, self._metrics_name()
        )
        if eval_data is None and any(isinstance(callback, EarlyStopping) for callback in events):
            warnings.warn("EarlyStopping needs eval_data.", stacklevel=2)
        self.stop_training, logs = False, {}
        events.on_begin("train")
        for epoch in range(epochs):
            events.on_epoch_begin(epoch)
            logs = self._pass(train_loader, "train", events, num_iters, accumulate_grad_batches)
            events.on_epoch_end(epoch, logs)
            if num_iters:
                num_iters -= logs.get("step", -1) + 1
            if eval_data is not None and epoch % eval_freq == 0:
                evaluated = self._evaluate(eval_loader, events, num_iters or None)
                if num_iters:
                    num_iters -= evaluated.get("step", -1) + 1
            if self.stop_training or num_iters == 0:
                break
        events.on_end("train", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Any = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """The metrics over all the data, and the last batch's loss."""
        require(num_iters is None or num_iters > 0, "num_iters must be positive.")
        events = config_callbacks(
            callbacks, self, log_freq=log_freq, verbose=verbose, metrics=self._metrics_name()
        )
        logs = self._evaluate(self._loader(eval_data, batch_size, num_workers), events, num_iters)
        return {name: logs[name] for name in self._metrics_name()}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Any = None,
    ) -> list[Any]:
        """For each of the network's outputs, its value in every batch."""
        loader, events = (
            self._loader(test_data, batch_size, num_workers),
            config_callbacks(callbacks, self, verbose=verbose),
        )
        logs: dict[str, Any] = {}
        events.on_begin("predict", {"steps": _steps(loader)})
        batches = [
            self.predict_batch(inputs)
            for _, inputs, _ in self._batches(loader, "predict", events, logs, None)
        ]
        events.on_end("predict", logs)
        return [np.vstack(values) if stack_outputs else values for values in zip(*batches)]

    def save(self, path: str, training: bool = True) -> None:
        """Write `path.pdparams` and `path.pdopt`, or with `training=False` a model for inference."""
        if not os.path.basename(path):
            raise ValueError(f"path must end in a prefix for the files' names, but is {path!r}.")
        if distributed.get_rank() != 0:
            return
        if not training:
            self._runner.export(os.fspath(path))
            return
        scaler = self._runner.scaler
        others = {
            f"{path}.pdopt": self._runner.optimizer_state(),
            f"{path}.pdscaler": scaler and scaler.state_dict(),
        }
        with together(replacing=others):
            checkpoints.save(self._runner.parameter_state(), f"{path}.pdparams")
            for name, content in others.items():
                if content:
                    checkpoints.save(content, name)

    def load(self, path: str, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """`skip_mismatch` leaves parameters that the file lacks, or has in another shape, as they are."""
        stem, suffix = os.path.splitext(path)
        prefix = stem if suffix in (".pdparams", ".pdopt", ".pdmodel") else path
        saved = checkpoints.load(f"{prefix}.pdparams", return_numpy=True)
        fitting = []
        for key, target in self.network.state_dict().items():
            if key in saved and list(saved[key].shape) == list(target.shape):
                fitting.append((target, saved[key]))
                continue
            found = (
                f"has shape {list(saved[key].shape)}, not {list(target.shape)}," if key in saved else "is not"
            )
            if not skip_mismatch:
                raise ValueError(f"{key} {found} in {prefix}.pdparams.")
            warnings.warn(f"{key} is skipped: it {found} in {prefix}.pdparams.", stacklevel=2)
            reset_optimizer = True
        for target, value in fitting:
            self._runner.set_value(target, value)
        if self._optimizer and not reset_optimizer and os.path.exists(f"{prefix}.pdopt"):
            self._runner.set_optimizer_state(checkpoints.load(f"{prefix}.pdopt", return_numpy=True))
        if self._runner.scaler and os.path.exists(f"{prefix}.pdscaler"):
            self._runner.scaler.load_state_dict(checkpoints.load(f"{prefix}.pdscaler", return_numpy=True))

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        specs = self._inputs or self._seen_inputs
        require(input_size is not None or specs, "Give input_size, or give Model its inputs.")
        if input_size is None:
            input_size, dtype = [tuple(x.shape) for x in specs], dtype or [x.dtype for x in specs]
        return summary(self.network, input_size, dtype)
