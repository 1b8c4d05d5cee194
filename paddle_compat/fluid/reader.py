"""PyReader, and the switches of the loaders of 1.x."""

from collections.abc import Callable
from typing import Any

from .._core.namespace import lazy_names as _lazy_names
from ..io import DataLoader
from ..io.batching import default_collate_fn
from ..io.generator_loader import DatasetLoader as DatasetLoader
from ..io.generator_loader import GeneratorLoader, Reader

__all__ = ["DataLoader", "PyReader", "default_collate_fn"]


def _setting(name: str) -> Callable[..., bool | None]:
    value = [True]

    def setting(*args: bool) -> bool | None:
        """Read the switch, or set it. Batches always keep their order, in ordinary memory."""
        if not args:
            return value[0]
        assert len(args) == 1 and isinstance(args[0], bool), f"{name} takes one bool."
        value[0] = args[0]
        return None

    return setting


keep_data_loader_order, use_pinned_memory = _setting("keep_data_loader_order"), _setting("use_pinned_memory")


class PyReader(GeneratorLoader):
    """The loader under its older names."""

    decorate_sample_list_generator = decorate_paddle_reader = GeneratorLoader.set_sample_list_generator
    decorate_batch_generator = decorate_tensor_provider = GeneratorLoader.set_batch_generator

    @property
    def _loader(self) -> GeneratorLoader:
        return self

    def decorate_sample_generator(
        self, sample_generator: Reader, batch_size: int, drop_last: bool = True, places: Any = None
    ) -> None:
        self.set_sample_generator(sample_generator, batch_size, drop_last, places)


__getattr__ = _lazy_names(__name__)
