import os
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "paddle_compat", *map(str, arguments)],
        capture_output=True,
        text=True,
        **options,
    )


def write(path, source):
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    return path


def test_a_script_and_its_children_get_paddle_but_another_environment_does_not(tmp_path):
    venv.create(tmp_path / "other")
    write(tmp_path / "beside.py", "WORD = 'beside'")
    script = write(
        tmp_path / "训练 script.py",
        """
        import subprocess, sys
        import beside, paddle.fluid
        print(beside.WORD, sys.argv[2:], paddle.__version__, paddle.CUDAPlace(1), flush=True)
        subprocess.run([sys.executable, "-c", "from paddle.nn import Linear; import paddle; print(paddle.__version__)"])
        subprocess.run([sys.argv[1], "-c", "import importlib.util as u; print(u.find_spec('paddle'))"])
        sys.exit(3)
        """,
    )
    done = command(
        "run", "--api", "2.4", "--virtual-gpus", "2", script, tmp_path / "other/bin/python", "--api", "-m"
    )
    assert done.stdout.splitlines() == ["beside ['--api', '-m'] 2.4.2 Place(gpu:1)", "2.4.2", "None"], (
        done.stderr
    )
    assert done.returncode == 3


def test_a_module(tmp_path):
    write(
        tmp_path / "tool.py",
        "import sys, paddle; print(__name__, sys.argv[1:], paddle.fluid.in_dygraph_mode())",
    )
    assert (
        command("run", "--api", "1.8", "-m", "tool", "-x", cwd=tmp_path).stdout == "__main__ ['-x'] False\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["run", "absent.py"], "no file 'absent.py'"), (["run", "--api", "2.0", "x"], "'2.0'")],
)
def test_bad_arguments(arguments, message):
    done = command(*arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_suite_runs_each_file_in_its_own_process_with_our_helpers(tmp_path):
    write(tmp_path / "simple_nets.py", "raise ImportError('the suite has its own')")
    source = """
        import unittest
        import paddle
        from simple_nets import init_data

        class TestIt(unittest.TestCase):
            def test_leak(self):
                self.assertTrue(paddle.in_dynamic_mode())
                paddle.enable_static()
                self.assertAlmostEquals(len(init_data()[0]), {})
        """
    write(tmp_path / "test_a.py", source.format(32))
    write(tmp_path / "test_b.py", source.format(32) + "\n            def test_wrong(self): self.fail()")
    write(tmp_path / "test_c.py", "import os; os._exit(9)")
    done = command("test", tmp_path)
    assert (done.stdout.splitlines()[-1], done.returncode) == ("2 passed, 2 failed, 0 skipped", 1)


def test_a_pass_test_compares_two_jobs_and_catches_a_bad_pass(tmp_path):
    suite = write(
        tmp_path / "test_pass.py",
        """
        import numpy as np
        import paddle
        from dist_pass_test_base import DistPassTestBase
        from paddle.distributed import fleet, passes

        class TestFusion(DistPassTestBase):
            def init(self):
                self.atol = 1e-6

            def get_model(self, place):
                x = paddle.static.data("x", [-1, 4])
                loss = paddle.scale(paddle.nn.ReLU()(paddle.nn.Linear(4, 3)(x)), 2.0).mean()
                fleet.init(is_collective=True)
                fleet.distributed_optimizer(paddle.optimizer.Adam()).minimize(loss)
                batches = [[np.random.RandomState(fleet.worker_index()).rand(2, 4).astype("float32")]] * 3
                programs = paddle.static.default_main_program(), paddle.static.default_startup_program()
                return *programs, [x], [loss, "linear_0.w_0@GRAD"], lambda: batches

            def apply_passes(self, main, startup):
                passes.new_pass("fuse_gemm_epilogue").apply([main], [startup])

            def test_it(self):
                self.check_main()
                with self.assertRaisesRegex(AssertionError, "rank 0, step 0, output 0"):
                    self.check_results([[[np.ones(2)]]], [[[np.ones(2) + 1e-4]]])
        """,
    )
    done = command("test", "--virtual-gpus", "2", suite)
    assert done.stdout.splitlines()[-1] == "1 passed, 0 failed, 0 skipped", done.stdout


def test_the_demo(tmp_path):
    pytest.importorskip("triton")
    done = command("run", DEMO, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines() if line.startswith("rank 0 of 2")]
    assert losses[-1] < losses[0] / 2
    assert "After fusion: 2 fused_gemm_epilogue, 2 fused_gemm_epilogue_grad\n" in done.stdout
    assert "'forward': 42" in done.stdout


def test_the_alias_can_be_switched_off():
    probe = "import importlib.util, paddle_compat.nn.layer.norm; print(importlib.util.find_spec('paddle'))"
    environment = os.environ | {"PADDLE_COMPAT_ALIAS": "0"}
    assert subprocess.check_output([sys.executable, "-c", probe], env=environment, text=True) == "None\n"
