"""A base for tests that train on every GPU with and without some passes, and compare every fetched value.

`run_rank` is what each rank of such a job runs.
"""

import importlib.util
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import static
from .._core import ranks, unique_name
from .._core.children import export_to_children
from .._core.place import current_place, gpu_count
from .._core.random import seed
from .._graph.modes import enable_static
from ..distributed.passes import PassManager

_RANK = "import sys, paddle_compat.testing.dist_pass_test_base as base; base.run_rank(sys.argv[1])"


class DistPassTestBase(unittest.TestCase):
    """A subclass defines `get_model` and `apply_passes`, may set tolerances in `init`, and calls `check_main`."""

    def setUp(self) -> None:
        enable_static()
        if int(os.environ.get("SEED", "0")) <= 0:  # Both jobs, and all their ranks, inherit it.
            os.environ["SEED"] = str(np.random.randint(1, 1_000_000))
        self.seed = int(os.environ["SEED"])
        seed(self.seed)
        self.rtol, self.atol, self.equal_nan = 1e-5, 1e-8, False
        self.init()

    def init(self) -> None:
        """Called after `setUp`, in the test's process and in each rank."""

    def get_model(self, place: Any, **kwargs: Any) -> Any:
        """Returns the main and startup programs, the inputs, the outputs to compare, and a reader of batches."""
        raise NotImplementedError(f"{type(self).__name__} must define get_model.")

    def apply_passes(self, main_prog: static.Program, startup_prog: static.Program) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define apply_passes.")

    def check_main(
        self, model: Callable[..., Any] | None = None, gpus: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        with_passes = self._distributed_launch(model, True, gpus, **kwargs)
        self.check_results(self._distributed_launch(model, False, gpus, **kwargs), with_passes)

    def check_results(self, no_pass_rets: list[Any], pass_rets: list[Any]) -> None:
        """Each argument holds, for each rank and each step, the fetched arrays."""
        for rank, runs in enumerate(zip(no_pass_rets, pass_rets, strict=True)):
            for step, fetches in enumerate(zip(*runs, strict=True)):
                for i, (plain, rewritten) in enumerate(zip(*fetches, strict=True)):
                    where = f"rank {rank}, step {step}, output {i}"
                    self.assertEqual(np.shape(plain), np.shape(rewritten), where)
                    np.testing.assert_allclose(plain, rewritten, self.rtol, self.atol, self.equal_nan, where)

    def _distributed_launch(
        self, model: Any, apply_pass: bool, gpus: Sequence[int] | None = None, **kwargs: Any
    ) -> Any:
        gpus = range(gpu_count()) if gpus is None else gpus
        self.assertTrue(gpus, "This test needs GPUs. Without any, pass --virtual-gpus 2.")
        export_to_children()
        with tempfile.TemporaryDirectory() as scratch:
            folder, cls = Path(scratch), type(self)
            job = sys.path, inspect.getfile(cls), cls.__module__, cls.__name__, apply_pass
            (folder / "job").write_bytes(pickle.dumps(job) + pickle.dumps((model, kwargs)))
            (folder / "rank.py").write_text(_RANK)
            launch = [sys.executable, "-m", "paddle_compat.distributed.launch", "--log_dir", scratch]
            launch += ["--gpus", ",".join(map(str, gpus)), str(folder / "rank.py"), scratch]
            done = subprocess.run(launch, stderr=subprocess.PIPE, text=True)
            self.assertEqual(
                done.returncode, 0, f"The job with apply_pass={apply_pass} failed:\n{done.stderr}"
            )
            return [pickle.loads((folder / f"result.{rank}").read_bytes()) for rank in range(len(gpus))]

    def _train(self, model: Any, apply_pass: bool, kwargs: dict[str, Any]) -> list[Any]:
        place = current_place()
        with static.scope_guard(static.Scope()):
            with static.program_guard(static.Program(), static.Program()), unique_name.guard():
                main, startup, inputs, outputs, reader = (model or self.get_model)(place, **kwargs)
                if apply_pass:
                    self.apply_passes(main, startup)
            names = [
                getattr(x, "name", x) for x in (inputs if isinstance(inputs, list | tuple) else [inputs])
            ]
            executor = static.Executor(place)
            executor.run(startup)
            return [executor.run(main, dict(zip(names, batch, strict=True)), outputs) for batch in reader()]


class PassConflictChecker(DistPassTestBase):
    """A subclass's `pass_config` gives passes that must be able to run in that order."""

    def pass_config(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define pass_config.")

    def apply_passes(self, main_prog: static.Program, startup_prog: static.Program) -> None:
        given = self.pass_config()
        passes = tuple(given) if isinstance(given, list | tuple) else (given,)
        manager = PassManager(passes)
        self.assertEqual(manager.passes, passes, f"These passes conflict. What can run is {manager.names}.")
        manager.apply([main_prog], [startup_prog])


def run_rank(folder: str) -> None:
    from .environment import install

    install(preload=False)
    with open(Path(folder, "job"), "rb") as job:
        sys.path[:], file, module_name, class_name, apply_pass = pickle.load(job)
        module_name = Path(file).stem if module_name == "__main__" else module_name
        spec: Any = importlib.util.spec_from_file_location(module_name, file)
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        model, kwargs = pickle.load(job)  # These may refer to the test's module.
    test = getattr(module, class_name)()
    test.setUpClass()
    test.setUp()
    try:
        results = test._train(model, apply_pass, kwargs)
    finally:
        test.tearDown()
        test.tearDownClass()
    Path(folder, f"result.{ranks.rank()}").write_bytes(pickle.dumps(results))
