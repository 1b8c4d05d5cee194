"""Places, the current device, and virtual GPUs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from .errors import ArgumentTypeError
from .state import state

VIRTUAL_GPUS = "PADDLE_COMPAT_VIRTUAL_GPUS"
_CPU = torch.device("cpu")


class Place:
    """Where a tensor lives. `device` is the torch device that really holds it."""

    kind = "cpu"
    index = 0
    device = _CPU

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and (self.kind, self.index) == (other.kind, other.index)

    def __hash__(self) -> int:
        return hash((self.kind, self.index))

    def __repr__(self) -> str:
        return f"Place(gpu:{self.index})" if self.kind == "gpu" else f"Place({self.kind})"

    def _equals(self, other: object) -> bool:
        return self == other

    def _type(self) -> int:
        return ("gpu", "cpu", "gpu_pinned").index(self.kind)

    def set_place(self, place: "Place") -> None:
        self.kind, self.index, self.device = place.kind, place.index, place.device

    def is_cpu_place(self) -> bool:
        return self.kind == "cpu"

    def is_gpu_place(self) -> bool:
        return self.kind == "gpu"

    def is_cuda_pinned_place(self) -> bool:
        return self.kind == "gpu_pinned"

    def is_xpu_place(self) -> bool:
        return False

    is_xpu_pinned_place = is_ipu_place = is_xpu_place

    def is_custom_place(self) -> bool:
        return False

    def get_device_id(self) -> int:
        return self.index

    gpu_device_id = get_device_id


class CPUPlace(Place):
    pass


class CUDAPinnedPlace(Place):
    kind = "gpu_pinned"

    def __init__(self) -> None:
        _require_gpu(0)


class CUDAPlace(Place):
    kind = "gpu"

    def __init__(self, id: int) -> None:
        self.index = int(id)
        _require_gpu(self.index)
        self.device = _CPU if state.virtual_gpus else torch.device("cuda", self.index)


def gpu_count() -> int:
    return state.virtual_gpus or torch.cuda.device_count()


def is_compiled_with_cuda() -> bool:
    """Whether GPU places exist. Programs use this to decide whether to ask for one."""
    return gpu_count() > 0


def _require_gpu(index: int) -> None:
    if not 0 <= index < gpu_count():
        raise ValueError(
            f"There is no GPU {index}: this machine has {gpu_count()}. To compute GPU places on the CPU, "
            f"set {VIRTUAL_GPUS}=N or pass --virtual-gpus N."
        )


def no_place() -> None:
    """What a static variable has as its `place`."""


def as_place(value: Any) -> Place:
    """A Place, or a name such as "cpu", "gpu" or "gpu:1". None is the current place."""
    if isinstance(value, Place):
        return value
    if value is None or value is no_place:
        return current_place()
    if not isinstance(value, str | torch.device):
        raise ArgumentTypeError(f"A place must be a Place or a name such as 'gpu:0', not {value!r}.")
    kind, _, index = str(value).lower().partition(":")
    if kind == "cpu":
        return CPUPlace()
    if kind == "gpu_pinned":
        return CUDAPinnedPlace()
    if kind in ("gpu", "cuda") and (index.isdigit() or not index):
        return CUDAPlace(int(index) if index else _selected_gpu())
    raise ValueError(f"The device {value!r} is not supported. Use 'cpu', 'gpu' or 'gpu:N'.")


def place_of(device: torch.device) -> Place:
    if device.type != "cuda":
        return CPUPlace()
    place = object.__new__(CUDAPlace)  # A tensor's GPU exists, and `torch.compile` can't trace counting them.
    place.index = device.index or 0
    place.device = torch.device("cuda", place.index)
    return place


def _selected_gpu() -> int:
    """The GPU that a launcher gave this process."""
    selected = os.environ.get("FLAGS_selected_gpus", "").split(",")[0]
    return int(selected) if selected else int(os.environ.get("LOCAL_RANK", 0)) % max(gpu_count(), 1)


def current_place() -> Place:
    """Where new tensors go: a GPU if there is one, until `set_device` says otherwise."""
    return state.place or _first_place()


@cache
def _first_place() -> Place:
    place = CUDAPlace(_selected_gpu()) if gpu_count() else CPUPlace()
    if os.environ.get("FLAGS_selected_gpus") or "LOCAL_RANK" in os.environ:
        _tell_torch(place)  # Or torch would put pinned memory, FSDP's shards and NCCL's batches on GPU 0.
    return place


def current_device() -> torch.device:
    """The torch device for the result of an op that has no inputs."""
    return (state.place or _first_place()).device


def follows_gpu_kernel(x: torch.Tensor) -> bool:
    """For an op whose results on Paddle depend on the device: whether those of a GPU are wanted."""
    return x.is_cuda or (bool(state.virtual_gpus) and current_place().is_gpu_place())


def _tell_torch(place: Place) -> None:
    if place.device.type == "cuda":
        torch.cuda.set_device(place.device)


def set_place(place: Place) -> None:
    state.update(place=place)
    _tell_torch(place)


@contextmanager
def on_place(place: Place, in_all_threads: bool = False) -> Iterator[None]:
    before = current_place()
    _tell_torch(place)
    try:
        with (state.updated if in_all_threads else state.changed)(place=place):
            yield
    finally:
        _tell_torch(before)


def set_virtual_gpus(count: int) -> None:
    _first_place.cache_clear()
    state.update(virtual_gpus=count, place=None)


def _virtual_gpus_from_environment() -> int:
    text = os.environ.get(VIRTUAL_GPUS, "").strip() or "0"
    if not text.isdigit():
        raise ValueError(f"{VIRTUAL_GPUS} is {text!r}, but must be a count of GPUs, such as 2.")
    return int(text)


set_virtual_gpus(_virtual_gpus_from_environment())
