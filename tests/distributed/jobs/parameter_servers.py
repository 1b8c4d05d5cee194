"""Parameter-server jobs of a server and two workers, each compared with one process. Prints those that pass."""

import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np

import paddle_compat as paddle
from paddle_compat import fluid, static
from paddle_compat.distributed import fleet
from paddle_compat.distributed.spawning import free_endpoints
from paddle_compat.fluid.incubate.fleet.parameter_server import distribute_transpiler as old

ROWS, FOLDER = 11, sys.argv[1]
#: Each step's batch for each worker. The first worker has run out before the last.
STEPS = [np.random.RandomState(i).randint(0, ROWS, (2, 4, 1)) for i in range(4)]
BATCHES = [[step[0] for step in STEPS[:-1]], [step[1] for step in STEPS]]
JOINED = [step.reshape(-1, 1) for step in STEPS[:-1]] + [STEPS[-1][1]]


def build(seed):
    paddle.seed(seed)
    ids = static.data("ids", [None, 1], "int64")
    rows = [
        static.nn.sparse_embedding(x, [ROWS, 3], padding_idx=2, param_attr="table")
        for x in (ids, ROWS - 1 - ids)
    ]
    loss = (static.nn.fc(paddle.concat(rows, 1), 1, weight_attr="weight") - 1).square().mean()
    return loss, static.default_main_program().clone(for_test=True)


def adam():
    rate = paddle.optimizer.lr.ExponentialDecay(0.1, 0.5)
    return paddle.optimizer.Adam(rate, lazy_mode=True, grad_clip=paddle.nn.ClipGradByGlobalNorm(0.5))


def momentum():
    return fluid.optimizer.Momentum(fluid.layers.exponential_decay(0.1, 1, 0.5), 0.9)


def train(program, batches):
    for ids in batches:
        static.Executor().run(program, {"ids": ids})
        if schedule := getattr(static.default_main_program(), "lr_scheduler", None):
            schedule.step()


def one_batch():
    (path := Path(FOLDER, f"{os.getpid()}.txt")).write_text("1 3\n1 4\n")
    dataset = fleet.QueueDataset()
    dataset.init(batch_size=2, use_var=[static.default_main_program().global_block().var("ids")])
    dataset.set_filelist([str(path)])
    return dataset


def results(loss, test):
    found = [np.array(static.global_scope().find_var(name).get_tensor()) for name in ("table", "weight")]
    return found + static.Executor().run(test, {"ids": np.arange(ROWS)[:, None]}, [loss])


def alone(optimizer):
    loss, test = build(0)
    optimizer().minimize(loss)
    static.Executor().run(static.default_startup_program())
    train(None, JOINED)
    return results(loss, test)


def with_fleet(is_server, index, endpoint, warm_start=None):
    fleet.init()
    loss, test = build(index + 7 * bool(warm_start))
    strategy = fleet.DistributedStrategy()
    strategy.a_sync = True
    fleet.distributed_optimizer(adam(), strategy).minimize(loss)
    if fleet.is_server():
        fleet.init_server(warm_start)
        return fleet.run_server()
    static.Executor().run(static.default_startup_program())
    fleet.init_worker()
    train(None, [] if warm_start else BATCHES[index])
    static.Executor().infer_from_dataset(dataset=one_batch())
    assert fleet.util.all_reduce(index + 1) == 3
    for name in "table", "table_moment1_0":
        assert len(static.global_scope().load(name).own) == 6 - index
    fleet.save_persistables(static.Executor(), FOLDER)
    found = results(loss, test) if fleet.is_first_worker() else None
    fleet.stop_worker()
    return found


def warm_started(*role):
    return with_fleet(*role, warm_start=FOLDER)


def with_transpiler(is_server, index, endpoint):
    loss, test = build(index)
    momentum().minimize(loss)
    transpiler, executor = fluid.DistributeTranspiler(), fluid.Executor(fluid.CPUPlace())
    transpiler.transpile(index, pservers=endpoint, trainers=2)
    if is_server:
        for program in reversed(transpiler.get_pserver_programs(endpoint)):
            executor.run(program)
        return None
    program = transpiler.get_trainer_program()
    executor.run(static.default_startup_program())
    train(program, BATCHES[index])
    return results(loss, test) if index == 1 else None  # By now the first worker has ended.


def with_old_fleet(is_server, index, endpoint):
    role = fleet.Role.SERVER if is_server else fleet.Role.WORKER
    old.fleet.init(
        fleet.UserDefinedRoleMaker(current_id=index, role=role, worker_num=2, server_endpoints=[endpoint])
    )
    loss, test = build(index)
    old.fleet.distributed_optimizer(momentum(), old.StrategyFactory.create_geo_strategy(5)).minimize(loss)
    if old.fleet.is_server():
        old.fleet.init_server()
        return old.fleet.run_server()
    old.fleet.init_worker()
    static.Executor().run(old.fleet.startup_program)
    places = [fluid.CPUPlace()] * 2
    train(
        fluid.CompiledProgram(old.fleet.main_program).with_data_parallel(loss.name, places=places),
        BATCHES[index],
    )
    old.fleet.stop_worker()
    return results(loss, test) if index == 0 else None


def started(function, *args, **variables):
    def run():
        os.environ.update(variables)
        queue.put(function(*args))

    context = multiprocessing.get_context("fork")
    queue, process = context.SimpleQueue(), context.Process(target=run, daemon=True)
    process.start()
    return process, queue


def ended(process, queue):
    process.join(120)
    assert process.exitcode == 0
    return queue.get()


def check(job, wanted):
    (endpoint,) = free_endpoints(1)
    common = {"PADDLE_PSERVERS_IP_PORT_LIST": endpoint, "PADDLE_TRAINERS_NUM": "2"}
    common["POD_IP"], common["PADDLE_PORT"] = endpoint.split(":")
    roles = [("TRAINER", 0), ("TRAINER", 1), ("PSERVER", 0)]
    processes = [
        started(job, role == "PSERVER", i, endpoint, TRAINING_ROLE=role, PADDLE_TRAINER_ID=str(i), **common)
        for role, i in roles
    ]
    (found,) = filter(None, [ended(*each) for each in processes])
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5)
    print(job.__name__, flush=True)


if __name__ == "__main__":
    paddle.enable_static()
    paddle.ops.scale  # noqa: B018  The op table loads once, before the forks.
    by_adam, by_momentum = (ended(*started(alone, optimizer)) for optimizer in (adam, momentum))
    check(with_fleet, by_adam)
    check(warm_started, by_adam)
    check(with_transpiler, by_momentum)
    check(with_old_fleet, by_momentum)
