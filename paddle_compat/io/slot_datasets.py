"""The datasets of `Executor.train_from_dataset`, with the setters of fluid and the `init` of 2.x."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from .._core.dtype import dtype_name
from .slot_files import Sample, read_samples, stacked

__all__ = ["DatasetBase", "DatasetFactory", "InMemoryDataset", "QueueDataset"]


class DatasetBase:
    #: The options of `init` that have no setter of their own name.
    _SETTERS = {"thread_num": "set_thread", "fea_eval": "_allow_slot_shuffles"}
    #: These only tune threads and transfers.
    _HINTS = ("queue_num", "fleet_send_batch_size", "fleet_send_sleep_seconds", "candidate_size")
    #: Only these values are supported: the others need HDFS or a parameter server.
    _FIXED = {
        "input_type": 0,
        "fs_name": "",
        "fs_ugi": "",
        "download_cmd": "cat",
        "merge_size": -1,
        "data_feed_type": "MultiSlotInMemoryDataFeed",
    }

    def __init__(self) -> None:
        self.batch_size, self.thread_num, self.pipe_command = 1, 1, "cat"
        self.filelist: list[str] = []
        self.use_var: list[Any] = []
        self.parse_ins_id = self.parse_content = self.fea_eval = False

    def init(self, **kwargs: Any) -> None:
        for name, value in kwargs.items():
            if name in self._FIXED:
                if value != self._FIXED[name]:
                    raise NotImplementedError(
                        f"A dataset's {name} must be {self._FIXED[name]!r}, not {value!r}."
                    )
            elif setter := getattr(self, self._SETTERS.get(name, f"set_{name}"), None):
                setter(value)
            elif name not in self._HINTS:
                raise TypeError(f"{type(self).__name__} has no option {name!r}.")

    def set_batch_size(self, batch_size: int) -> None:
        if batch_size < 1:
            raise ValueError(f"batch_size must be positive, not {batch_size}.")
        self.batch_size = batch_size

    def set_thread(self, thread_num: int) -> None:
        self.thread_num = thread_num

    def set_pipe_command(self, pipe_command: str) -> None:
        """A shell command that turns a file, on its input, into slot lines."""
        self.pipe_command = pipe_command

    def set_filelist(self, filelist: Iterable[Any]) -> None:
        self.filelist = list(map(os.fspath, filelist))

    def set_use_var(self, var_list: Sequence[Any]) -> None:
        for var in var_list:
            if dtype_name(var.dtype) not in ("float32", "int32", "int64"):
                raise ValueError(
                    f"A slot must be float32, int32 or int64, but {var.name!r} is {dtype_name(var.dtype)}."
                )
        self.use_var = list(var_list)

    def set_hdfs_config(self, fs_name: str, fs_ugi: str) -> None:
        self.init(fs_name=fs_name, fs_ugi=fs_ugi)

    def set_download_cmd(self, download_cmd: str) -> None:
        self.init(download_cmd=download_cmd)

    def set_input_type(self, input_type: int) -> None:
        self.init(input_type=input_type)

    def set_fea_eval(self, record_candidate_size: int, fea_eval: bool = True) -> None:
        """Allow `slots_shuffle`, which draws from every sample and not from a pool of that size."""
        self._allow_slot_shuffles(fea_eval)

    def _allow_slot_shuffles(self, allowed: bool) -> None:
        self.fea_eval = bool(allowed)

    _set_hdfs_config, _set_download_cmd = set_hdfs_config, set_download_cmd
    _set_input_type, _set_fea_eval = set_input_type, set_fea_eval
    _set_batch_size, _set_thread = set_batch_size, set_thread
    _set_pipe_command, _set_use_var = set_pipe_command, set_use_var

    def _read(self, files: Sequence[str]) -> Iterator[Sample]:
        if not self.use_var:
            raise ValueError("The dataset has no inputs. Call set_use_var first.")
        for path in files:
            yield from read_samples(
                path, self.pipe_command, self.use_var, self.parse_ins_id + self.parse_content
            )

    def _samples(self, part: int, parts: int) -> Iterable[Sample]:
        return self._read(self.filelist[part::parts])

    def _batches(
        self, part: int = 0, parts: int = 1, drop_last: bool = False
    ) -> Iterator[list[torch.Tensor]]:
        samples = iter(self._samples(part, parts))
        while chunk := list(itertools.islice(samples, self.batch_size)):
            if len(chunk) == self.batch_size or not drop_last:
                yield stacked(chunk, self.use_var)


class QueueDataset(DatasetBase):
    """Reads its files again at each pass."""

    def local_shuffle(self, fleet: Any = None) -> NoReturn:
        raise NotImplementedError("A QueueDataset can't be shuffled. Use an InMemoryDataset.")

    global_shuffle = local_shuffle


def _without_zeros(values: np.ndarray) -> np.ndarray:
    kept = values[~(np.abs(values.astype("float64")) < 1e-6)]
    return kept if len(kept) else np.zeros(1, values.dtype)


class InMemoryDataset(DatasetBase):
    """Keeps its samples. As in Paddle, it drops the zeros of a slot with LoD, and leaves one if that is all."""

    def __init__(self) -> None:
        super().__init__()
        self._memory: list[Sample] | None = None
        #: For each slot that `slots_shuffle` has mixed, the sample that each sample takes it from.
        self._donors: dict[int, list[int]] = {}

    update_settings = _init_distributed_settings = DatasetBase.init

    def set_parse_ins_id(self, parse_ins_id: bool) -> None:
        self.parse_ins_id = bool(parse_ins_id)

    def set_parse_content(self, parse_content: bool) -> None:
        self.parse_content = bool(parse_content)

    def set_queue_num(self, queue_num: int) -> None:
        self.queue_num = queue_num

    def set_fleet_send_batch_size(self, fleet_send_batch_size: int = 1024) -> None:
        self.fleet_send_batch_size = fleet_send_batch_size

    def set_fleet_send_sleep_seconds(self, fleet_send_sleep_seconds: int = 0) -> None:
        self.fleet_send_sleep_seconds = fleet_send_sleep_seconds

    def set_feed_type(self, data_feed_type: str) -> None:
        self.init(data_feed_type=data_feed_type)

    def set_merge_by_lineid(self, merge_size: int = 2) -> None:
        self.init(merge_size=merge_size)

    _set_parse_ins_id, _set_parse_content, _set_queue_num = set_parse_ins_id, set_parse_content, set_queue_num
    _set_feed_type, _set_merge_by_lineid = set_feed_type, set_merge_by_lineid
    _set_fleet_send_batch_size = set_fleet_send_batch_size
    _set_fleet_send_sleep_seconds = set_fleet_send_sleep_seconds

    def slots_shuffle(self, slots: Iterable[str]) -> None:
        """Deal these slots out afresh among the samples, to weigh a feature, and put the others back."""
        if self.fea_eval:
            chosen = set(slots)
            mixed = (i for i, var in enumerate(self.use_var) if var.name in chosen)
            self._donors = {i: torch.randperm(len(self._loaded())).tolist() for i in mixed}

    def load_into_memory(self, is_shuffle: bool = False) -> None:
        """Read the files, in place of whatever was loaded."""
        self._donors = {}
        self._memory = [
            [_without_zeros(slot) if var.lod_level else slot for var, slot in zip(self.use_var, sample)]
            for sample in self._read(self.filelist)
        ]
        if is_shuffle:
            self.local_shuffle()

    def preload_into_memory(self, thread_num: int | None = None) -> None:
        self.load_into_memory()

    def wait_preload_done(self) -> None:
        self._loaded()

    def _loaded(self) -> list[Sample]:
        if self._memory is None:
            raise RuntimeError("The dataset is empty. Call load_into_memory first.")
        return self._memory

    def local_shuffle(self) -> None:
        samples = self._loaded()
        self._memory = [samples[i] for i in torch.randperm(len(samples)).tolist()]

    def global_shuffle(self, fleet: Any = None, thread_num: int = 12) -> None:
        _check_alone(fleet)
        self.local_shuffle()

    def release_memory(self) -> None:
        self._memory = None

    def get_memory_data_size(self, fleet: Any = None) -> int:
        _check_alone(fleet)
        return len(self._memory or ())

    get_shuffle_data_size = get_memory_data_size

    def _samples(self, part: int, parts: int) -> Iterable[Sample]:
        samples = self._loaded()
        if donors := self._donors:
            samples = [
                [samples[donors[i][row]][i] if i in donors else slot for i, slot in enumerate(sample)]
                for row, sample in enumerate(samples)
            ]
        size = -(-len(samples) // parts)
        return samples[part * size : (part + 1) * size]


def _check_alone(fleet: Any) -> None:
    if fleet is not None and fleet.worker_num() > 1:
        raise NotImplementedError(
            "A dataset can't be shared among the workers of `fleet`. Give each its own files."
        )


class DatasetFactory:
    def create_dataset(self, datafeed_class: str = "QueueDataset") -> Any:
        kinds = {"QueueDataset": QueueDataset, "InMemoryDataset": InMemoryDataset}
        if datafeed_class not in kinds:
            raise ValueError(f"datafeed_class must be one of {list(kinds)}, not {datafeed_class!r}.")
        return kinds[datafeed_class]()
