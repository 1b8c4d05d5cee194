"""Saves that are killed or fail at each file operation, and saves over files with rights of their own."""

import errno
import itertools
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import fluid
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from paddle_compat._formats import drafts
from paddle_compat._formats.files import reading, together, writing

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]
SPEC = [paddle.static.InputSpec([None, 2])]
OPERATIONS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.truncate"}
NOBODY = 65534


def in_child(work):
    """The exit status of a forked process that does `work`."""
    if not (pid := os.fork()):
        try:
            os._exit(work() or 0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def at_each_operation(visit):
    """Call `visit` before each file operation from now on. Only for a forked process, as it can't be undone."""
    busy = []

    def hook(event, _):
        if event in OPERATIONS and not busy:
            busy.append(True)
            try:
                visit()
            finally:
                busy.clear()

    sys.addaudithook(hook)


def write(folder, text, names="abc"):
    with together(replacing=[str(folder / name) for name in "abcd"]):
        for name in names:
            with writing(folder / name) as file:
                file.write(text)


def read(folder):
    found = {}
    for name in filter(lambda name: (folder / name).exists(), "abcd"):
        with reading(folder / name) as source:
            found[name] = source.read(source.remaining)
    return found


def follow_advice(error):
    for hidden, folder in re.findall(r"copy the files in (\S+) into (\S+?)[,.]?(?: |$)", str(error)):
        for path in Path(hidden).glob("[!.]*"):
            shutil.copyfile(path, Path(folder, path.name))
    for path in re.findall(r"delete (\S+?)[,.]?(?: |$)", str(error)):
        Path(path).unlink(missing_ok=True)


@pytest.mark.parametrize("fault", ["kill", "error"])
def test_a_fault_at_any_operation_loses_neither_set(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    old, new = dict.fromkeys("ad", b"old"), dict.fromkeys("ab", b"new")

    def save(step):
        count = itertools.count()

        def visit():
            if next(count) == step:
                if fault == "kill":
                    os._exit(9)
                raise OSError(errno.ENOSPC, "No space left on device")

        at_each_operation(visit)
        write(tmp_path, b"new", "ab")
        return 0 if next(count) <= step else 2

    seen = set()
    for step in itertools.count():
        write(tmp_path, b"old", "ad")
        assert sorted(os.listdir(tmp_path)) == ["a", "d"]
        status = in_child(lambda: save(step))  # noqa: B023
        try:
            found = read(tmp_path)
            assert found in (old, new)
            seen.add(found["a"])
        except drafts.UnfinishedSaveError as error:
            seen.add("error")
            paddle.save({"other": 1}, tmp_path / "other")
            (tmp_path / "other").unlink()
            follow_advice(error)
            assert read(tmp_path) == new
        if status == 0:
            break
    assert seen == {b"old", b"new", "error"}


def filled(value):
    layer = paddle.nn.Linear(2, 1)
    for parameter in layer.parameters():
        parameter.set_value(np.full(parameter.shape, value, "float32"))
    return layer


def jit_files():
    layers = {1: filled(1), 2: paddle.nn.Sequential(filled(2), paddle.nn.Tanh())}
    return (
        lambda folder, step: paddle.jit.save(layers[step], f"{folder}/m", SPEC),
        lambda folder: float(paddle.jit.load(f"{folder}/m")(paddle.ones([1, 2]))),
    )


def model_files():
    model = paddle.Model(net := filled(1))
    model.prepare(optimizer := paddle.optimizer.Adam(0.1, parameters=net.parameters()), paddle.nn.MSELoss())

    def save(folder, step):
        model.train_batch([paddle.ones([1, 2])], [paddle.zeros([1, 1])])
        model.save(f"{folder}/m")

    def load(folder):
        model.load(f"{folder}/m")
        return [x.tolist() for x in (*net.parameters(), *optimizer.state_dict().values())]

    return save, load


def static_files(write, read):
    def make():
        paddle.enable_static()
        main, startup, exe = paddle.static.Program(), paddle.static.Program(), paddle.static.Executor()
        with paddle.static.program_guard(main, startup):
            x = paddle.static.data("x", [None, 2])
            y = paddle.static.nn.fc(x, 1)
            paddle.optimizer.Momentum(0.1).minimize(y.mean())
        exe.run(startup)

        def save(folder, step):
            exe.run(main, {"x": np.ones([1, 2], "float32")})
            write(exe, str(folder), main, x, y)

        def load(folder):
            with paddle.static.scope_guard(scope := paddle.static.Scope()):
                read(exe, str(folder), main)
            found = (scope.find_var(var.name) for var in main.list_vars() if var.persistable)
            return [np.array(var.get_tensor()).tolist() for var in found if var]

        return save, load

    return make


SAVES = {
    "jit.save": jit_files,
    "Model.save": model_files,
    "static.save": static_files(
        lambda exe, folder, main, x, y: paddle.static.save(main, f"{folder}/m"),
        lambda exe, folder, main: paddle.static.load(main, f"{folder}/m"),
    ),
    "save_persistables": static_files(
        lambda exe, folder, main, x, y: fluid.io.save_persistables(exe, folder, main),
        lambda exe, folder, main: paddle.static.load(main, folder, exe),
    ),
    "save_inference_model": static_files(
        lambda exe, folder, main, x, y: fluid.io.save_inference_model(folder, ["x"], [y], exe, main),
        lambda exe, folder, main: fluid.io.load_inference_model(folder, exe),
    ),
}


@pytest.mark.parametrize("name", SAVES)
@pytest.mark.forks
def test_no_moment_of_a_save_loads_as_a_mixture(tmp_path, name):
    """A kill leaves the folder as it is at that moment, so one save gives a copy for every kill."""
    folder, count = tmp_path / "live", itertools.count()

    def save_and_copy():
        at_each_operation(lambda: shutil.copytree(folder, tmp_path / f"at{next(count)}"))
        save(folder, 2)

    with state.changed(static=False):
        save, load = SAVES[name]()
        save(folder, 1)
        old = load(folder)
        assert in_child(save_and_copy) == 0
        new, seen = load(folder), []
        for moment in tmp_path.glob("at*"):
            try:
                seen.append(load(moment))
            except ValueError as error:
                assert "interrupted" in str(error)
    assert old != new and old in seen and new in seen
    assert all(found in (old, new) for found in seen)


def test_a_save_spares_the_drafts_of_running_ones_and_of_other_machines(tmp_path):
    elsewhere, long_ago = (tmp_path / f".0000000{i}-1-{'0' * 12}.saving" for i in (0, 1))
    for path in (elsewhere, long_ago, tmp_path / "mine.saving"):
        path.mkdir()
    os.utime(long_ago, (time.time() - 2 * 24 * 3600,) * 2)
    with writing(tmp_path / "a") as file:
        file.write(b"a")
        other = drafts.Drafts()
        with other.open(str(tmp_path / "b")):
            other.close()
    assert sorted(os.listdir(tmp_path)) == [elsewhere.name, "a", "mine.saving"]


@pytest.mark.parametrize(
    ("level", "text", "stays"),
    [("2.6", '{"base_code":{"magic":"pir"}}', False), ("2.6", '{"labels": 3}', True), ("3.3", "{}", False)],
)
def test_an_export_leaves_no_older_program(tmp_path, level, text, stays):
    (path := tmp_path / "m.json").write_text(text)
    with state.changed(level=LEVELS[level]):
        paddle.jit.save(filled(1), str(tmp_path / "m"), SPEC)
    assert (path.exists() and path.read_text() == text) == stays


def test_an_export_neither_loads_nor_deletes_files_named_like_its_functions(tmp_path):
    paddle.jit.save(filled(1), str(tmp_path / "m.best"), SPEC)
    paddle.jit.save(filled(2), str(tmp_path / "m"), SPEC)
    assert not hasattr(paddle.jit.load(str(tmp_path / "m")), "best")
    assert float(paddle.jit.load(str(tmp_path / "m.best"))(paddle.ones([1, 2]))) == 3


def test_a_model_saved_without_an_optimizer_leaves_no_older_one(tmp_path):
    model_files()[0](tmp_path, 1)
    paddle.Model(filled(2)).save(str(tmp_path / "m"))
    assert os.listdir(tmp_path) == ["m.pdparams"]


@pytest.fixture
def open_folder():
    """A folder that any user can reach, with the files `a` and `b`."""
    folder = Path(tempfile.mkdtemp())
    write(folder, b"old" * 500, "ab")
    for path in (folder, *folder.iterdir()):
        path.chmod(0o777)
    yield folder
    folder.chmod(0o700)
    shutil.rmtree(folder)


def as_user(work):
    """Root may write anything, so it does the work as another user."""

    def run():
        if os.getuid() == 0:
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        try:
            work()
        except PermissionError:
            return errno.EACCES

    return in_child(run)


def test_a_read_only_file_keeps_its_whole_set(open_folder):
    (open_folder / "b").chmod(0o444)
    for names in ("ab", "a"):
        assert as_user(lambda: write(open_folder, b"new", names)) == errno.EACCES  # noqa: B023
        assert read(open_folder) == dict.fromkeys("ab", b"old" * 500)
        assert sorted(os.listdir(open_folder)) == ["a", "b"]


@pytest.mark.parametrize("text", [b"new", b"new" * 5000], ids=["shorter", "longer"])
@pytest.mark.parametrize("mode", [0o555, 0o777], ids=["read-only folder", "another user's file"])
def test_a_writable_file_is_written_and_keeps_its_owner(open_folder, mode, text):
    open_folder.chmod(mode)
    assert as_user(lambda: write(open_folder, text, "ab")) == 0
    assert read(open_folder) == dict.fromkeys("ab", text)
    assert {path.stat().st_uid for path in open_folder.iterdir()} == {os.getuid()}


def test_a_replaced_file_keeps_its_owner_and_mode(open_folder):
    owner = NOBODY if os.getuid() == 0 else os.getuid()
    os.chown(open_folder / "a", owner, -1)
    (open_folder / "a").chmod(0o640)
    write(open_folder, b"new", "ab")
    found = (open_folder / "a").stat()
    assert (found.st_uid, found.st_mode & 0o777) == (owner, 0o640)
