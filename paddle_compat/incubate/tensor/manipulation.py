"""Offloading. Paddle copies on a stream of its own. Here a copy is complete when the call returns."""

from ..._core.tensor import Tensor


class AsyncLoad:
    """Stands for Paddle's stream, and for the task that each copy gives."""

    def is_completed(self) -> bool:
        return True

    def cpu_wait(self) -> None:
        """There is nothing left to wait for."""

    cuda_wait = wait = cpu_wait


create_async_load = AsyncLoad


def async_offload(src_tensor: Tensor, async_load: AsyncLoad) -> tuple[Tensor, AsyncLoad]:
    return src_tensor.detach().pin_memory(), async_load


def async_reload(src_tensor: Tensor, async_load: AsyncLoad) -> tuple[Tensor, AsyncLoad]:
    return src_tensor.detach().cuda(), async_load


def async_offload_with_offset(
    src_tensor: Tensor,
    dst_tensor: Tensor,
    src_offset: int,
    dst_offset: int,
    offload_size: int,
    async_loader: AsyncLoad,
) -> AsyncLoad:
    """Copy a run of one vector into another."""
    target = dst_tensor._t.data.narrow(0, dst_offset, offload_size)
    target.copy_(src_tensor._t.detach().narrow(0, src_offset, offload_size))
    return async_loader
