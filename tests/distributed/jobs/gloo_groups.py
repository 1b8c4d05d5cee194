"""Gets gloo groups in each way, in processes of their own, and prints what it finds as JSON."""

import json
import os
import runpy
import threading
import time
import weakref
from pathlib import Path

import torch
import torch.distributed as dist

from paddle_compat import distributed, ones
from paddle_compat.distributed.spawning import free_endpoints


def workers(group):
    return group._get_backend(torch.device("cpu")).options._threads


def mesh_groups(layout):
    mesh = distributed.ProcessMesh(layout, ["a", "b"])
    return distributed.shard_tensor(ones([2]), mesh, [distributed.Shard(0)])._t.device_mesh.get_all_groups()


def job():
    distributed.init_parallel_env()
    groups = [dist.group.WORLD, distributed.new_group([0, 1]).process_group, *mesh_groups([[0, 1]])]
    distributed.barrier()
    return [(workers(group), dist.get_backend(group)) for group in groups]


def many_gathers(group):
    total, x, ops = 0, torch.ones(1), torch.ops._c10d_functional
    for _ in range(60):
        pending = [ops.all_gather_into_tensor(x, 1, group.group_name) for _ in range(500)]
        total += sum(ops.wait_tensor(each).item() for each in pending)
    return total, workers(group)


def mesh_alone():
    return many_gathers(mesh_groups([[0]])[0])


def gloo_env():
    distributed.gloo_init_parallel_env(0, 1, free_endpoints(1)[0])
    return many_gathers(dist.group.WORLD)


def made_by_torch():
    distributed.gloo_init_parallel_env(0, 1, free_endpoints(1)[0])
    return workers(dist.new_group([0]))


def listening():
    return runpy.run_path(Path(__file__).with_name("listening.py"))["listening"](os.getppid())


def joining_twice():
    totals = []
    for _ in range(2):
        distributed.init_parallel_env()
        distributed.all_reduce(x := ones([1]))
        totals.append(x.item())
        distributed.destroy_process_group()
    return totals


def leave_while_the_worker_needs_the_gil():
    """The group stays held, as by DDP, and its worker is still freeing a tensor when the script ends."""
    distributed.gloo_init_parallel_env(0, 1, free_endpoints(1)[0])
    freeing, main = threading.Event(), threading.get_ident()

    def free_slowly(_):
        if threading.get_ident() != main:
            freeing.set()
            for _ in range(50):
                time.sleep(0.01)
            print("freed", flush=True)

    while not freeing.wait(0.05):
        watch = weakref.ref(x := torch.ones(100_000), free_slowly)
        dist.all_reduce(x, async_op=True)
        del x
    return dist.group.WORLD, watch


def in_ranks(function, count):
    started = distributed.spawn(function, nprocs=count, backend="gloo", start_method="fork")
    return [results.get() for results in started.return_queues]


if __name__ == "__main__":
    counts = {job: 2, mesh_alone: 1, gloo_env: 1, made_by_torch: 1, listening: 2, joining_twice: 2}
    print(json.dumps({function.__name__: in_ranks(function, n) for function, n in counts.items()}))
    held = leave_while_the_worker_needs_the_gil()
