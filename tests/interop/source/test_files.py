"""Source from exported files: what they keep of their layers, and what they must not be able to do."""

import ast
import json
import subprocess
import sys

import pytest
import torch
from as_source import Applying, assert_same, from_export, read
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat import nn
from paddle_compat._formats.models import Model, for_inference
from paddle_compat._formats.parameters import persistables, values_of
from paddle_compat._graph.program import Program, labelled, program_guard
from paddle_compat._graph.scope import global_scope
from paddle_compat.interop.checking import Reference
from paddle_compat.interop.source import write_source
from paddle_compat.interop.source.expressions import as_code, code, render
from paddle_compat.migrate import cli
from paddle_compat.static import InputSpec

ALONE = """import sys
sys.modules.update(paddle=None, paddle_compat=None)
import model, torch
print(list(model.load()(torch.ones(2, 3, 8, 8)).shape))"""


class Residual(nn.Layer):
    def __init__(self, width):
        super().__init__()
        self.conv, self.bn = nn.Conv2D(width, width, 3, padding=1), nn.BatchNorm2D(width)

    def forward(self, x):
        return F.relu(x + self.bn(self.conv(x)))


def network():
    stem = nn.Sequential(nn.Conv2D(3, 4, 1), nn.ReLU())
    head = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Dropout(), nn.Linear(4, 5))
    blocks = nn.Sequential(Residual(4), Residual(4))
    return Applying(
        lambda self, x: self.head(self.blocks(self.stem(x))).round(), stem=stem, blocks=blocks, head=head
    )


def test_the_command_writes_a_module_that_runs_alone(tmp_path, capsys):
    paddle.jit.save(
        layer := network().eval(), str(tmp_path / "net"), [InputSpec([None, 3, 8, 8], name="image")]
    )
    assert cli.main(["convert", str(tmp_path / "net"), "--to", "torch", "-o", str(tmp_path / "out")]) == 0
    assert capsys.readouterr().out.count("relative error") >= 2
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["model.py", "model.safetensors"]
    text, module = read(tmp_path / "out")
    assert text.count("class ") == 2 and "def forward(self, image: Tensor)" in text
    assert [type(x).__name__ for x in module.head] == ["AdaptiveAvgPool2d", "Flatten", "Dropout", "Linear"]
    assert module.head[3].weight.shape == (5, 4)
    assert_same(layer, module, x := torch.randn(2, 3, 8, 8))
    module.train()(x)
    assert module.blocks[1].bn.running_mean.any()
    alone = subprocess.run(
        [sys.executable, "-c", ALONE], cwd=tmp_path / "out", capture_output=True, text=True
    )
    assert alone.stdout == "[2, 5]\n", alone.stderr


def test_paddle_3s_labels_give_the_classes(tmp_path, level):
    level("3.3")
    layer = Applying(lambda self, x: self.b(self.a(x)), a=Residual(3), b=Residual(3)).eval()
    paddle.jit.save(layer, str(tmp_path / "net"), [InputSpec([None, 3, 8, 8], name="x")])
    (tmp_path / "net.pdiparams.info").unlink(missing_ok=True)
    content, block = json.loads((tmp_path / "net.json").read_text()), 0
    for op in content["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] not in ("p", "1.data", "1.fetch") and block < 2:
            inner = "BatchNorm2D/" if "batch_norm" in op["#"] else ""
            op["A"].append(
                {"N": "struct_name", "AT": {"#": "0.a_str", "D": f"/Residual{'_1' * block}/{inner}"}}
            )
            block += op["#"] == "1.relu"
    (tmp_path / "net.json").write_text(json.dumps(content))
    text, module = from_export(tmp_path / "net", tmp_path / "out")
    assert text.count("class Residual") == 1 and isinstance(module.residual2.bn, torch.nn.BatchNorm2d)
    assert_same(layer, module, torch.randn(2, 3, 8, 8))


def test_a_file_in_the_folders_place_is_left_alone(tmp_path, capsys):
    paddle.jit.save(nn.Linear(2, 2), str(tmp_path / "net"), [InputSpec([None, 2])])
    (tmp_path / "out").write_text("mine")
    with pytest.raises(SystemExit):
        cli.main(["convert", str(tmp_path / "net"), "--to", "torch", "-o", str(tmp_path / "out")])
    assert "is a file" in capsys.readouterr().err and (tmp_path / "out").read_text() == "mine"


WORDS = [
    *"self torch nn F load Tensor Path class forward training x layer Model Sequential super range weight".split(),
    *"0 1 01 99999999999 ² é __class__ __init__ _modules {} {0} . / \\ # None".split(),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "a\nimport os",
        '"""\nescaped()\n"""',
        "');escaped();('",
        "escaped()",
        "x=escaped()",
    ),
]
texts = st.one_of(st.sampled_from(WORDS), st.text(max_size=6))
paths = st.lists(texts, min_size=1, max_size=3)


@given(st.recursive(texts | st.floats() | st.integers() | st.booleans(), st.lists, max_leaves=4))
def test_a_literal_is_only_ever_itself(value):
    assert repr(eval(render(code("[{}][0]", as_code(value)), str), {"torch": torch})) == repr(value)


@settings(max_examples=25, phases=[Phase.explicit, Phase.generate])
@example("x", ["a", "b", "c"], [["a", "weight"], ["a", "weight", "b"], ["0"]], [["a"]] * 3, True, "")
@given(
    texts.filter(bool),
    st.lists(texts.filter(bool), min_size=3, max_size=3, unique=True),
    st.lists(paths, min_size=3, max_size=3),
    st.lists(paths, min_size=3, max_size=3),
    st.booleans(),
    texts,
)
def test_a_models_names_and_strings_stay_text(tmp_path_factory, feed, names, keys, labels, has_keys, string):
    paddle.enable_static()
    with program_guard(main := Program(), start := Program()):
        y = x = paddle.static.data(f"{feed}", [None, 2])
        weights = [
            paddle.create_parameter([2, 2], "float32", name if name != feed else None) for name in names
        ]
        for weight, label in zip(weights, labels):
            with labelled("/".join(label)):
                y = (y @ weight if weight is not weights[1] else y * weight[0]).tanh()
        y = paddle.ops.affine_channel(y, x[0], x[0], data_layout=f"{string}.")
    paddle.static.Executor().run(start)
    program = for_inference(main, [x.name], [y.name])
    model = Model(program, values_of(persistables(program), global_scope()))
    details = {w.name: {"structured_name": ".".join(key)} for w, key in zip(weights, keys) if has_keys}
    write_source(folder := tmp_path_factory.mktemp("source"), model, details, Reference(model))
    text = read(folder).text
    tree = ast.parse(text)
    called = {
        node.func.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }
    classes = {node.name for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    assert text.replace("\n", "").isprintable() and called <= {
        "super",
        "Path",
        "load_file",
        "range",
        "layer",
        *classes,
    }
    imported = {line.split()[1] for line in text.splitlines() if line.startswith(("import ", "from "))}
    assert imported <= {"pathlib", "torch", "torch.nn.functional", "safetensors.torch"}
