import codecs
import json
import pydoc
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_compat._core.level import LEVELS
from paddle_compat._formats.schema import program_message
from paddle_compat.migrate import cli
from paddle_compat.migrate.scan import files, findings, meanings, report, support

SAMPLES = Path(__file__).parents[1] / "formats" / "samples"
SCRIPT = "# 训练\nimport paddle\nx = paddle.ones([1])  # 一\npaddle.absent(x)\n"


@pytest.fixture
def scan(tmp_path, monkeypatch, capsys):
    """Scans a folder that holds the given files. Gives the JSON report, with the exit status added."""
    monkeypatch.chdir(tmp_path)

    def run(source, *options):
        for name, content in (source if isinstance(source, dict) else {"a.py": source}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            )
        status = cli.main(["scan", ".", "--json", *options])
        return json.loads(capsys.readouterr().out) | {"status": status}

    return run


def unsupported(found):
    return [(item["name"].removeprefix("paddle."), item["line"]) for item in found["calls"]["unsupported"]]


def notebook(*cells):
    listed = [{"cell_type": "code", "source": textwrap.dedent(cell).splitlines(True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "paddle.prose()"}, *listed]})


def test_names_are_followed_through_aliases_and_scopes(scan):
    found = scan("""\
        def early():
            return P.absent_1()
        import paddle as P, paddle.nn.functional as F
        from paddle import nn as layers
        from paddle.static import *
        L, other = P.fluid.layers, 3
        L.absent_2(F.relu(data("x", [1])))
        def shadows(layers, *, F=F.absent_3):
            return layers.mine, F.mine, [P.mine for P in ()]
        class Net(layers.Layer):
            P = None
            def forward(self):
                return P.absent_4
        importlib.import_module("paddle.nn").Absent5()
        getattr(F, "absent_6")(1), getattr(F, "probed", None)
        IpuStrategy(), not_paddles()
        P.mine = "paddle.in_a_string()"  # paddle.in_a_comment()
        from .paddle import local
        import paddle.absent_8, paddlenlp
        config = P.inference.Config()
        config.disable_gpu(), config.lower(), config.field
        """)
    assert unsupported(found) == [
        ("absent_1", 2),
        ("fluid.layers.absent_2", 7),
        ("nn.functional.absent_3", 8),
        ("absent_4", 13),
        ("nn.Absent5", 14),
        ("nn.functional.absent_6", 15),
        ("static.IpuStrategy", 16),
        ("absent_8", 19),
    ]
    names = found["calls"]["supported_names"]
    assert {"paddle.static.data", "paddle.nn.Layer", "paddle.inference.Config.disable_gpu"} <= names.keys()
    assert all(pydoc.locate(name) is not None for name in names)
    assert found["status"] == 1


def test_a_name_that_exists_may_still_be_refused(scan):
    found = scan("""\
        import paddle
        from paddle.static import ipu_shard_guard
        isinstance(0, paddle.XPUPlace)
        paddle.XPUPlace(0), ipu_shard_guard(), paddle.static.set_ipu_shard
        paddle.nn.Linear(2, 2, bias_attr=False, act="relu")
        import paddle.ones, paddle.__main__
        """)
    assert [item["reason"] for item in found["calls"]["unsupported"]] == [
        *["imports, but a call is refused"] * 5,
        "has no parameter act",
        *["missing"] * 2,
    ]


def test_what_stops_an_import_is_told_from_what_stops_a_call(scan, capsys):
    found = scan("""\
        import paddle
        from paddle.static import set_ipu_shard
        class Conv(paddle.static.IpuStrategy):
            def forward(self, x: paddle.absent_1):
                return paddle.absent_2(x)
        paddle.static.ipu_shard_guard(1)
        if __name__ == "__main__":
            paddle.absent_3()
        """)
    stops = {item["name"].rpartition(".")[2]: item["stops"] for item in found["calls"]["unsupported"]}
    assert [name for name in stops if stops[name] == "import"] == ["absent_1", "ipu_shard_guard"]
    assert [name for name in stops if stops[name] == "call"] == [
        "set_ipu_shard",
        "IpuStrategy",
        "absent_2",
        "absent_3",
    ]
    cli.main(["scan", "."])
    titles = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Would")]
    assert titles == ["Would stop an import", "Would stop a call"]


def test_only_paddles_names_are_reported(scan):
    found = scan("""\
        import paddle
        paddle.mine = paddle.__version__.split(".")
        setattr(paddle.nn, "Mine", 1)
        def schedule(kind):
            kind = paddle.optimizer.lr.PiecewiseDecay([1], [1, 2])
            return kind.lower(), paddle.mine, paddle.nn.Mine
        """)
    names = set(found["calls"]["supported_names"])
    assert "paddle.__version__" in names and not any(name.endswith(("split", "lower")) for name in names)
    assert unsupported(found) == []


def test_the_installed_packages_that_are_imported_are_followed(scan, install):
    install(
        "toolkit",
        {
            "__init__.py": "from .nets import net",
            "nets.py": "from paddle.nn import Absent\ndef net():\n import paddle\n paddle.static.set_ipu_shard()",
            "unused.py": "from paddle import unused",
        },
    )
    found = scan("import paddle, toolkit")
    listed = [(item["name"], item["stops"]) for item in found["installed"]["unsupported"]]
    assert listed == [("paddle.nn.Absent", "import"), ("paddle.static.set_ipu_shard", "call")]
    assert (found["installed"]["files"], found["calls"]["percent"], found["status"]) == (2, 100, 1)


def test_old_spellings_are_listed(scan):
    found = scan("""\
        import numpy as np, yaml, os, PIL
        from collections import Iterable, OrderedDict
        x = np.zeros(1, np.float), np.float32, os.path.getsize("a")
        yaml.load(f), yaml.load(f, Loader=yaml.SafeLoader)
        PIL.Image.ANTIALIAS
        """)
    listed = {(item["name"], item["line"]) for item in found["old_spellings"]}
    assert listed == {
        ("collections.Iterable", 2),
        ("numpy.float", 3),
        ("yaml.load", 4),
        ("PIL.Image", 5),
        ("PIL.Image.ANTIALIAS", 5),
    }
    assert found["status"] == 0


def test_what_code_can_do_without_is_listed_but_passes(scan):
    found = scan("""\
        import paddle
        try:
            from paddle.nn import Absent
        except ImportError:
            Absent = None
        try:
            from paddle.base import core
        except ImportError:
            from paddle.older import core
        core.VarDesc
        if hasattr(paddle, "newer"):
            paddle.newer()
        """)
    assert unsupported(found) == [("nn.Absent", 3), ("older.core", 9), ("newer", 12)]
    assert found["status"] == 0
    assert scan("import paddle\ntry:\n paddle.absent()\nexcept Exception:\n raise")["status"] == 1


@pytest.mark.parametrize(
    "data",
    [
        SCRIPT.encode("gbk"),
        SCRIPT.replace("# 训练", "# 训练 coding: utf-8").encode("gbk"),
        SCRIPT.replace("# 训练", "# coding: no-such").encode("gbk"),
        SCRIPT.replace("# 训练", "# coding: hex").encode("gbk"),
        SCRIPT.replace("# 训练", "# coding: shift_jis").replace("x", "表").encode("shift_jis"),
        codecs.BOM_UTF8 + SCRIPT.replace("\n", "\r\n").encode(),
        SCRIPT.replace("\n", "\r").encode(),
        SCRIPT.encode("utf-16"),
        SCRIPT.encode("utf-16-le"),
        SCRIPT.replace("训练", "\f\u2028").encode(),
    ],
)
def test_encodings_and_line_ends(scan, data):
    found = scan({"训练.py": data})
    assert (unsupported(found), found["problems"]) == ([("absent", 4)], [])


def test_a_notebook_with_magics(scan):
    cells = notebook(
        "!pip install paddlepaddle-gpu==2.5.2 \\\n  numpy\n%matplotlib inline\nimport paddle as pd\npd.ones?",
        "%%bash\necho pd.shell()",
        "%%time\nfiles = !ls (\nfor f in files:\n    !cat {f}\nn = (5\n% pd.absent_1())\n%timeit -n 3 pd.absent_2()",
        "cd work\nawait pd.absent_3()",
    )
    found = scan({"a.ipynb": cells})
    places = [(item["name"], item["cell"], item["line"]) for item in found["calls"]["unsupported"]]
    assert places == [("paddle.absent_1", 4, 6), ("paddle.absent_2", 4, 7), ("paddle.absent_3", 5, 2)]
    assert (found["problems"], found["api"]) == ([], "2.5")


def test_a_file_that_does_not_parse_is_reported_and_still_searched(scan):
    found = scan(
        {
            "old.py": 'from paddle.fluid import (io,\n  layers as L)\nprint "L.text"\n"""\nL.doc\n"""\nL.absent(L.fc)',
            "deep.py": "import paddle\n" + "+".join(["paddle.pi"] * 1500),
            "broken.ipynb": '{"cells": [',
            "binary.py": b"\x7fELF\x00\x01",
        }
    )
    assert unsupported(found) == [("fluid.layers.absent", 7)]
    assert found["calls"]["supported_names"]["paddle.pi"] == 1500
    problems = [(item["file"], item["line"], item["problem"].split(" (")[0]) for item in found["problems"]]
    assert problems == [
        ("binary.py", None, "is not text"),
        ("broken.ipynb", None, "is not a notebook: its JSON breaks at line 1"),
        ("deep.py", None, "doesn't parse"),
        ("old.py", 3, "doesn't parse"),
    ]


def test_folders_that_are_left_out_and_the_size_limit(scan, monkeypatch):
    names = ("env/a.py", ".git/a.py", "old/a.py", "src/test_a.py")
    found = scan(
        dict.fromkeys(names, SCRIPT) | {"env/pyvenv.cfg": "", "a.py": ""},
        "--exclude=old/",
        "--exclude=test_*",
    )
    assert (found["files"], found["status"]) == ({"script": 1}, 0)
    Path("src/loop").symlink_to("..")
    monkeypatch.setitem(files.LIMITS, "script", 10)
    assert [item["file"] for item in scan({})["problems"]] == ["old/a.py", "src/test_a.py"]


def test_saved_models(scan):
    message = program_message().FromString(next(SAMPLES.glob("2.6/static_model/*.pdmodel")).read_bytes())
    ops = message.blocks[0].ops
    ops[1].type = ops[2].type = "no_such_op"
    pir = next(SAMPLES.glob("3.3/jit_images/*.json")).read_text().replace('"1.conv2d"', '"1.other_op"', 1)
    found = scan({"m.pdmodel": message.SerializeToString(), "config.json": "{}"})
    assert (found["ops"]["found"], found["ops"]["supported"], found["status"]) == (len(ops), len(ops) - 2, 1)
    found = scan({"n.json": pir, "lfs/__model__": "version https://git-lfs.github.com/spec/v1"})
    assert [item["name"] for item in found["ops"]["unsupported"]] == ["no_such_op"] * 2 + ["pd_op.other_op"]
    assert "Git LFS pointer" in found["problems"][0]["problem"]
    whole = findings.scan([SAMPLES])
    assert whole.ops > 500 and not whole.lacking_ops and not whole.problems


@pytest.mark.parametrize(
    ("source", "level"),
    [
        ("paddle.nn.Linear(2, 2)", "2.6"),
        ("paddle.fluid.layers.fc(paddle.fluid.data('x', [1]), 1)", "1.8"),
        ("paddle.enable_static(); paddle.fluid.data('x', [1])", "2.4"),
        ("paddle.to_tensor(1); print(avg_loss.numpy()[0])", "2.4"),
        ("paddle.to_tensor(1); print(x.mean().numpy()[0])", "2.4"),
        (
            "paddle.to_tensor(1); print(boxes.numpy()[0], x.mean(1).numpy()[0], x.mean(axis).numpy()[0])",
            "2.6",
        ),
        ("paddle.finfo(t); out['loss'].numpy()[0]", "2.5"),
        ("paddle.to_tensor(1); [x[0] / n for x in loss_list]", "2.4"),
        ("paddle.cat([x])", "3.3"),
        ("if hasattr(paddle, 'cat'): paddle.cat([x])", "2.6"),
        ("paddle.utils.require_version('3.0.0')", "3.3"),
    ],
)
def test_the_level_that_code_looks_written_for(scan, source, level):
    assert scan(f"import paddle\n{source}")["api"] == level


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("paddlepaddle==1.8.5", "1.8"),
        ("paddlepaddle-gpu >= 2.2, <2.5", "2.4"),
        ("paddlepaddle>=3.0.0b1", "3.3"),
    ],
)
def test_a_pinned_release_outweighs_the_code(scan, line, level):
    found = scan({"requirements.txt": f"# paddlepaddle==2.6\n{line}\n", "a.py": "import paddle.base"})
    assert (found["api"], found["api_clues"][0]["line"]) == (level, 2)


def test_calls_that_depend_on_the_level(scan):
    found = scan("import paddle\npaddle.tensor.round(x)\npaddle.mean(x, axis=1)\npaddle.mean(x)")
    assert [(item["name"], item["line"], item["levels"]) for item in found["level_dependent"]] == [
        ("paddle.mean", 4, ["1.8", "2.4"]),
        ("paddle.round", 2, ["3.3"]),
    ]
    for row in meanings.ROWS:
        assert {getattr(level, row.field) == row.value for level in LEVELS.values()} == {True, False}
        assert not any(support.lookup(f"paddle.{name}").reason for name in row.names.split())


def test_the_table_and_the_exit_status(scan, capsys):
    assert [scan(SCRIPT, "--fail-under", share)["status"] for share in ("66", "67")] == [0, 1]
    Path("a.py").rename("a\x1b[2J.py")
    assert cli.main(["scan", "."]) == 1
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:3] == ["Would stop an import", "paddle.absent: missing", r"a\x1b[2J.py:4"]
    assert "Uses of Paddle's names 3 2 66.6%" in lines
    with pytest.raises(SystemExit, match="2"):
        cli.main(["scan", "nowhere"])


PIECES = [
    *"paddle . nn ones x ( ) [ ] { } = , : ; * % %% ! ? \\ ' \" ''' # @ 0 lambda numpy()[0] 训 \0 \f \r".split(
        " "
    ),
    *("\n", "\n  ", " ", "import ", "from ", " as ", "def f", "class C", "try:", "except:", "if ", "%time "),
    *("import paddle\n", "from paddle import *\n", "getattr(", "paddle.nn.ReLU()", "paddlepaddle<", "2.0"),
]
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "import paddle"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["cells", "cell_type", "source"]), inner),
    max_leaves=6,
)


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.binary(max_size=12), JSON)
def test_no_file_breaks_the_scan(tmp_path_factory, code, data, content):
    folder = tmp_path_factory.getbasetemp() / "fuzzed"
    folder.mkdir(exist_ok=True)
    for name, text in {"a.py": code, "b.ipynb": notebook(code), "c.ipynb": json.dumps(content)}.items():
        (folder / name).write_text(text, encoding="utf-8")
    for name in ("d.py", "e.pdmodel", "requirements.txt"):
        (folder / name).write_bytes(data + code.encode())
    found = findings.scan([folder])
    assert found.files.total() == 6
    assert all(item.at.line <= code.count("\n") + code.count("\r") + 13 for item in found.unsupported)
    assert report.as_text(found) and json.dumps(report.as_json(found))
