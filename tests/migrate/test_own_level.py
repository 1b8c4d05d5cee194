import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_compat.migrate.own_level import own_level
from paddle_compat.migrate.scan.clues import ClueReader
from paddle_compat.migrate.scan.files import Location
from paddle_compat.migrate.scan.outline import Outline

STATIC = "import paddle.fluid as fluid\nx = fluid.data('x', [1])\n"


@pytest.fixture
def pick(tmp_path, monkeypatch):
    """The level for `train.py`, among the given files."""
    monkeypatch.chdir(tmp_path)

    def run(script, **others):
        for name, text in {"train": script, **others}.items():
            (tmp_path / (name if "." in name else f"{name}.py")).write_text(textwrap.dedent(text))
        return own_level(["train.py"])

    return run


@pytest.mark.parametrize(
    ("script", "level"),
    [
        ("import paddle\npaddle.nn.Linear(1, 1)", None),
        (STATIC, "1.8"),
        (STATIC + "import paddle\npaddle.enable_static()", "2.4"),
        ("from paddle import fluid\nwith fluid.dygraph.guard():\n    pass", "1.8"),
        ("from paddle.fluid import core\nfrom paddle.amp import debugging", "2.5"),
        ("import paddle\npaddle.ones([1])\nif step:\n    print(loss.numpy()[0])", "2.4"),
        ("import paddle as P\ndef f(x):\n    return P.cat([x])", "3.3"),
        ("from paddle.nn import (\n    Linear,  # a comment\n    Module,\n)", "3.3"),
        (
            "import paddle\nif not hasattr(paddle, 'softmax'):\n    paddle.softmax = f\npaddle.softmax(x)",
            "2.6",
        ),
        ("import paddle\ndef f(size: paddle.Size = None):\n    paddle.tensor.unsqueeze(x)", "3.3"),
        # These run on 2.6, or may.
        ("import paddle\ntry:\n    from paddle import fluid\nexcept ImportError:\n    pass", None),
        ("import paddle\nif paddle.__version__ < '2.6':\n    pass\nelse:\n    paddle.cat([x])", None),
        ("import paddle\nif args.profile:\n    paddle.utils.profiler.start_profiler()", None),
        ("import paddle\n'''\nimport paddle.fluid\n'''\nprint('paddle.cat')  # paddle.fluid", None),
        ("import paddle\nloss = F.mse_loss(a, b, reduction='none')\nloss.numpy()[0]", None),
        # No release has both names.
        ("import paddle.fluid\npaddle.cat([x])", None),
    ],
)
def test_a_scripts_own_clues(pick, capsys, script, level):
    assert pick(script) == level
    said = capsys.readouterr().err.splitlines()
    assert [f"as Paddle {level}, since train.py:" in line for line in said] == [True] * (
        level not in (None, "2.6")
    )


def test_only_the_files_that_are_imported_count(pick):
    assert pick("import paddle", old=STATIC) is None
    assert pick("from net import build", net="import old") == "1.8"


def test_a_pin_counts(pick):
    assert pick("import paddle", **{"requirements.txt": "paddlepaddle>=2.0"}) is None
    assert pick("import paddle", **{"requirements.txt": "paddlepaddle-gpu==2.5.1"}) == "2.5"


def test_an_installed_package_counts_with_the_parts_that_it_loads_by_name(pick, install):
    install("kit", {"__init__.py": "", "lazy.py": "from paddle.nn.functional import swiglu"})
    assert pick("import paddle, kit") == "3.3"


def test_an_old_file_of_a_package_counts_only_if_it_is_imported(pick, install):
    install("kit", {"__init__.py": "import paddle.nn", "old.py": "import paddle.fluid"})
    assert pick("import kit") is None
    assert pick("import kit.old") == "2.4"


def test_a_package_that_can_also_use_paddle_has_no_say(pick, install):
    files = {"__init__.py": "def enable():\n    from . import net", "net.py": STATIC}
    install("words", files, "Summary: Splits words\n\nIt has a Paddle mode.")
    assert pick("import paddle, words") is None


def test_run_says_what_it_picked_and_children_get_it(tmp_path):
    child = "import paddle; print(paddle.__version__, hasattr(paddle, 'softmax'))"
    (tmp_path / "a.py").write_text(
        f"import paddle.fluid, subprocess, sys\nsubprocess.run([sys.executable, '-c', {child!r}])"
    )
    done = subprocess.run(
        [sys.executable, "-m", "paddle_compat", "run", "-m", "a"],
        cwd=tmp_path,
        env=os.environ | {"PADDLE_COMPAT_API": ""},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "2.4.2 False\n"
    assert done.stderr.startswith("paddle-compat: running as Paddle 2.4, since a.py:1 imports paddle.fluid.")


PIECES = (
    "paddle . fluid cat ( ) , * \\ ' \" ''' # = as import from if else try except def : ; .numpy()[0]".split()
)


@given(st.lists(st.sampled_from([*PIECES, " ", "\n", "\n  ", "import paddle\n"]), max_size=30).map("".join))
def test_no_text_breaks_the_search_for_clues(text):
    reader = ClueReader("certain")
    reader.read(Outline(text), Location("a.py"))
    assert all(1 <= clue.at.line <= text.count("\n") + 1 for clue in reader.clues)
