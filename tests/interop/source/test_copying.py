"""Copies of the op table's entries stand alone."""

import ast
import builtins

import pytest
import torch

from paddle_compat._ops import load_all
from paddle_compat.interop.source.copying import Library
from paddle_compat.interop.source.pruning import bound_names, pruned
from paddle_compat.interop.source.spellings import SPELLINGS

#: These reach other processes, files or the user's Python, or exist only inside a predictor or a backward pass.
NOT_ALONE = (
    "collective",
    "communicators",
    "model_parallel",
    "reading",
    "variable_files",
    "packed_convolution",
)


def copy_of(type, fixed=None):
    library = Library()
    name, _ = library.entry(load_all()[type], fixed or {})
    return name, "\n".join(["import torch", *library.imports, *library.definitions])


def test_every_entry_can_be_copied():
    failed = {}
    for type, entry in load_all().items():
        home = entry.fn.__module__
        if (
            home.rpartition(".")[2] in NOT_ALONE
            or not home.startswith("paddle_compat._ops")
            or ".updates." in home
        ):
            continue
        try:
            text = copy_of(type)[1]
        except NotImplementedError as error:
            failed[type] = str(error)
            continue
        exec(text, defined := {})
        tree = ast.parse(text)
        read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        if lacking := read - bound_names(tree) - defined.keys() - vars(builtins).keys():
            failed[type] = lacking
        assert "import paddle" not in text and "numba" not in text, type
    assert failed.keys() <= {"fused_gemm_epilogue", "fused_gemm_epilogue_grad", "packed_linear"}, failed
    assert "fused_gemm_epilogue" in SPELLINGS


@pytest.mark.parametrize(
    ("type", "attrs"),
    [
        ("softshrink", {"lambda_": 0.3}),
        ("reduce_max", {"dim": [1]}),
        ("real", {}),
        ("sign", {}),
        ("mode", {}),
    ],
)
def test_closures_lambdas_and_classes_are_copied_whole(type, attrs):
    name, text = copy_of(type)
    exec(text, defined := {})
    x = torch.randn(3, 4, dtype=torch.complex64 if type == "real" else torch.float32, requires_grad=True)
    wanted = load_all()[type].fn(x, **{key.rstrip("_"): value for key, value in attrs.items()})
    torch.testing.assert_close(defined[name](x, **attrs), wanted)


def test_a_copy_loses_what_its_calls_never_use():
    whole, cut = (copy_of("layer_norm", fixed)[1] for fixed in ({}, {"all_outputs": False}))
    assert "_moments" in whole and "_moments" not in cut and "all_outputs" not in cut


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if can_peek(x) and f(x):\n  return 1\nreturn 2", "return 2"),
        ("y = g(x)\nif not flag:\n  return 1\nreturn y", "return 1"),
        ("return x and flag", "return x and False"),
        ("return x or flag or 2", "return x or 2"),
        ("if x or flag:\n  f(x)", "if x:\n  f(x)"),
        ("return 1 if flag is None else 2", "return 2"),
    ],
)
def test_pruning_keeps_the_meaning(before, after):
    def function(body):
        return ast.parse("def function(x):\n" + "".join(f" {line}\n" for line in body.splitlines())).body[0]

    assert ast.unparse(pruned(function(before), {"flag": ast.Constant(False)})) == ast.unparse(
        function(after)
    )
