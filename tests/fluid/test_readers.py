import gzip
import sys

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat.fluid import layers

CPU = fluid.CPUPlace()


def samples():
    return (([i, i + 0.5], [i]) for i in range(5))


def inputs():
    return [fluid.data("x", [None, 2]), fluid.data("y", [None, 1], "int64")]


def drained(run):
    results = []
    with pytest.raises(fluid.core.EOFException):
        while True:
            results.append(run()[0].ravel().tolist())
    return results


@pytest.mark.parametrize(
    ("drop_last", "expected"), [(True, [[[0, 1], [2, 3]]]), (False, [[[0, 1], [2, 3]], [[4]]])]
)
def test_an_iterable_loader_gives_a_feed_for_each_place(drop_last, expected):
    loader = fluid.io.DataLoader.from_generator(inputs(), 2, drop_last=drop_last)
    loader.set_sample_generator(samples, 2, drop_last=False, places=[CPU, CPU])
    next(iter(loader))
    assert [[np.array(feed["y"]).ravel().tolist() for feed in step] for step in loader()] == expected


def test_a_dygraph_loader_gives_tensors():
    loader = paddle.io.DataLoader.from_generator(capacity=2).set_sample_generator(samples, 2)
    assert [(x.shape, y.numpy().tolist()) for x, y in loader] == [([2, 2], [[0], [1]]), ([2, 2], [[2], [3]])]


def test_a_program_reads_to_the_end_and_starts_again():
    x, y = inputs()
    reader = fluid.io.PyReader([x, y], 2, iterable=False)
    reader.decorate_sample_generator(samples, 2, drop_last=False)
    total, exe = layers.reduce_sum(x), fluid.Executor(CPU)
    with pytest.raises(RuntimeError, match="start"):
        exe.run(fetch_list=[total])
    for _ in range(2):
        reader.start()
        assert drained(lambda: exe.run(fetch_list=[total])) == [[3], [11], [8.5]]
        reader.reset()


def test_each_replica_takes_a_batch(monkeypatch):
    monkeypatch.setenv("CPU_NUM", "2")
    reader = layers.py_reader(4, [[-1, 2], [-1, 1]], ["float32", "int64"])
    _, y = layers.read_file(layers.double_buffer(reader))
    reader.decorate_paddle_reader(paddle.batch(samples, 1))
    exe = fluid.ParallelExecutor(use_cuda=False)
    reader.start()
    assert drained(lambda: exe.run([y.name])) == [[0, 1], [2, 3]]


def test_lod_comes_through_a_reader():
    reader = layers.create_py_reader_by_data(2, [fluid.data("words", [None, 1], "float32", 1)])
    sums = layers.sequence_pool(layers.read_file(reader), "sum")
    reader.decorate_paddle_reader(lambda: [[([1, 2],), ([4],)]])
    reader.start()
    assert drained(lambda: fluid.Executor(CPU).run(fetch_list=[sums])) == [[3, 4]]


def test_a_generators_error_is_not_taken_for_the_end():
    loader = paddle.io.DataLoader.from_generator(capacity=2).set_batch_generator(
        lambda: ([[1 / n]] for n in (1, 0))
    )
    with pytest.raises(SystemError, match="ZeroDivisionError"):
        list(loader)


def test_a_batch_of_the_wrong_type_is_refused():
    loader = fluid.io.DataLoader.from_generator(inputs(), 2)
    loader.set_batch_generator(lambda: [[np.ones((1, 2), "float64"), np.ones((1, 1), "int64")]], CPU)
    with pytest.raises(ValueError, match="'x' is declared as float32"):
        list(loader)


def slot_dataset(kind, folder, text="2 7 0 2 1 2\n1 0 2 3 0\n1 18446744073709551615 2 5 6\n"):
    (folder / "part").write_text(text)
    dataset = fluid.DatasetFactory().create_dataset(kind)
    dataset.set_use_var([fluid.data("ids", [None, 1], "int64", 1), fluid.data("x", [None, 2])])
    dataset.set_batch_size(2)
    dataset.set_filelist([folder / "part"])
    return dataset


def batches(dataset):
    feeds = [step[0] for step in fluid.io.DataLoader.from_dataset(dataset, CPU, drop_last=False)]
    return [(np.array(f["ids"]).ravel().tolist(), f["ids"].lod(), np.array(f["x"]).tolist()) for f in feeds]


def test_slot_files_become_batches(tmp_path):
    dataset = slot_dataset("QueueDataset", tmp_path)
    assert batches(dataset) == [([7, 0, 0], [[0, 2, 3]], [[1, 2], [3, 0]]), ([-1], [[0, 1]], [[5, 6]])]


def test_a_slot_file_may_have_a_byte_order_mark_and_any_line_ends(tmp_path):
    dataset = slot_dataset("QueueDataset", tmp_path)
    (tmp_path / "edited").write_bytes(b"\xef\xbb\xbf1 4 2 5 6\r1 7 2 8 9\r\n")
    dataset.set_filelist([tmp_path / "edited"])
    assert batches(dataset) == [([4, 7], [[0, 1, 2]], [[5, 6], [8, 9]])]


def test_in_memory_slots_with_lod_lose_their_zeros(tmp_path):
    dataset = slot_dataset("InMemoryDataset", tmp_path)
    dataset.load_into_memory()
    assert dataset.get_memory_data_size() == 3
    assert batches(dataset)[0] == ([7, 0], [[0, 1, 2]], [[1, 2], [3, 0]])


def test_a_pipe_command_filters_a_packed_file(tmp_path):
    dataset = slot_dataset("QueueDataset", tmp_path)
    (tmp_path / "part.gz").write_bytes(gzip.compress(b"1,4,2,5,6\n"))
    dataset.set_filelist([tmp_path / "part.gz"])
    dataset.set_pipe_command("tr , ' '")
    assert batches(dataset) == [([4], [[0, 1]], [[5, 6]])]
    dataset.set_pipe_command("exit 3")
    with pytest.raises(RuntimeError, match="status 3"):
        batches(dataset)


@pytest.mark.parametrize("line", ["0 2 1 2", "1 5", "1 5 3 1 2", "1 x 2 1 2", f"1 {2**64} 2 1 2"])
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(ValueError, match=r"Line 2 of .*part"):
        batches(slot_dataset("QueueDataset", tmp_path, f"1 1 2 1 1\n{line}\n"))


def test_dense_slots_of_uneven_length_are_refused(tmp_path):
    with pytest.raises(ValueError, match="don't fit 'x'"):
        batches(slot_dataset("QueueDataset", tmp_path, "1 1 1 1\n1 1 3 1 2 3\n"))


def test_train_from_dataset_takes_a_step_for_each_batch(tmp_path, capsys):
    dataset = slot_dataset("QueueDataset", tmp_path)
    attr = fluid.ParamAttr("w", fluid.initializer.Constant(0.0))
    loss = layers.reduce_sum(layers.fc(dataset.use_var[1], 1, param_attr=attr, bias_attr=False))
    fluid.optimizer.SGD(1.0).minimize(loss)
    exe = fluid.Executor(CPU)
    exe.run(fluid.default_startup_program())
    exe.train_from_dataset(dataset=dataset, fetch_list=[loss], fetch_info=["loss"], print_period=2)
    assert np.array(fluid.global_scope().find_var("w").get_tensor()).tolist() == [[-9], [-8]]
    assert capsys.readouterr().out == "batch: [2], loss: [-32.]\n"


def test_a_data_generator_writes_slot_lines(monkeypatch, capsys):
    class Words(fluid.incubate.data_generator.MultiSlotDataGenerator):
        def generate_sample(self, line):
            return lambda: [[("ids", list(map(int, line.split()))), ("label", [0.5])]]

    monkeypatch.setattr(sys, "stdin", ["3 4\n"])
    Words().run_from_stdin()
    assert capsys.readouterr().out == "2 3 4 1 0.5\n"


def test_a_feed_description_is_edited(tmp_path):
    (tmp_path / "d").write_text(
        'name: "MultiSlotDataFeed" batch_size: 2 multi_slot_desc { slots { name: "a" } }'
    )
    desc = fluid.DataFeedDesc(tmp_path / "d")
    desc.set_batch_size(8)
    desc.set_use_slots(["a"])
    assert " ".join(desc.desc().split()) == (
        'name: "MultiSlotDataFeed" batch_size: 8 multi_slot_desc { slots { name: "a" is_used: true } }'
        ' pipe_command: "cat"'
    )


def test_the_profiler_prints_and_saves(tmp_path, capsys):
    with fluid.profiler.profiler("CPU", "total", str(tmp_path / "trace")):
        paddle.ones([2]).tanh()
    assert "tanh" in capsys.readouterr().out
    assert "tanh" in (tmp_path / "trace").read_text()


def test_replicas_without_a_backward_pass_take_the_last_batches():
    x, y = inputs()
    loader = fluid.io.DataLoader.from_generator([x, y], 2, iterable=False, drop_last=False)
    loader.set_sample_generator(samples, 1).start()
    program = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(places=[CPU, CPU])
    assert drained(lambda: fluid.Executor(CPU).run(program, fetch_list=[y])) == [[0, 1], [2, 3], [4]]


def test_a_program_for_inference_is_fed_in_place_of_its_reader():
    x, y = inputs()
    fluid.io.PyReader([x, y], 2, iterable=False)
    total = layers.reduce_sum(x)
    program = fluid.default_main_program()._inference_optimize()
    assert fluid.Executor(CPU).run(program, {"x": np.ones((2, 2), "float32")}, [total])[0].tolist() == [4]


def test_a_shuffled_slot_is_put_back(tmp_path):
    dataset = slot_dataset("InMemoryDataset", tmp_path, "".join(f"1 {i} 2 {i} {i}\n" for i in range(1, 21)))
    dataset.set_batch_size(20)
    dataset.set_fea_eval(100)
    dataset.load_into_memory()
    (plain,) = batches(dataset)
    dataset.slots_shuffle(["x"])
    (mixed,) = batches(dataset)
    assert mixed[0] == plain[0] and mixed[2] != plain[2] and sorted(mixed[2]) == plain[2]
    dataset.slots_shuffle([])
    assert batches(dataset) == [plain]
