"""torch's private names: that they stand in one module, that this torch has them, and that the public routes agree."""

import ast
import copy
from pathlib import Path

import pytest
import torch

from paddle_compat import _torch_private as private

ROOT = Path(__file__).parents[1]
TENSOR_ATTRIBUTES = {"_base", "_cdata", "_local_tensor"}
TENSOR_METHODS = {"_values", "_indices", "_is_view", "_is_zerotensor", "_nnz", "_view_func"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_uses(source):
    """The lines that import or reach a private name of torch's."""
    nodes, from_torch, lines = list(ast.walk(ast.parse(source))), set(), set()
    for node in nodes:
        for name in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            path = [*filter(None, (getattr(node, "module", None) or "").split(".")), *name.name.split(".")]
            if path[0] == "torch" and not getattr(node, "level", 0):
                from_torch.add(name.asname or name.name.split(".")[0])
                if any(map(is_private, path)):
                    lines.add(node.lineno)
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in TENSOR_METHODS:
            if ast.unparse(node.func.value) != "self":
                lines.add(node.lineno)
        elif isinstance(node, ast.Attribute) and is_private(node.attr):
            owner = ast.unparse(node.value)
            if owner.split(".")[0] in from_torch and "(" not in owner:
                lines.add(node.lineno)
            elif node.attr in TENSOR_ATTRIBUTES and owner not in ("self", "other"):
                lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.parametrize(
    "source",
    [
        "import torch; torch._foreach_add_(x, y)",
        "import torch; torch.ops.mkldnn._pack(x)",
        "import torch.distributed as dist; dist._all_gather_base(x)",
        "from torch.utils import _pytree",
        "from torch._C import Graph",
        "x._t._base",
        "x._values()",
    ],
)
def test_the_search_finds_a_private_name(source):
    assert private_uses(source) == [1]


def test_no_other_module_uses_a_private_name():
    files = [*ROOT.glob("paddle_compat/**/*.py"), *ROOT.glob("kernels/*.py")]
    sources = {file: file.read_text(encoding="utf-8") for file in files if file.name != "_torch_private.py"}
    found = [
        f"{file.relative_to(ROOT)}:{line}"
        for file, source in sources.items()
        if "torch" in source or "._base" in source or "._values()" in source
        for line in private_uses(source)
    ]
    assert not found, "Bind these in paddle_compat/_torch_private.py"


def test_this_torch_has_every_name():
    needs_onednn = torch.backends.mkldnn.is_available()
    assert [path for path in private.absent if needs_onednn or "mkldnn" not in path] == []


def test_an_absent_name_takes_its_public_route_or_says_what_is_wrong(monkeypatch):
    monkeypatch.setattr(private, "absent", [])
    monkeypatch.setattr(private, "public_routes", {})
    assert private._bind("_C._gone", abs) is abs
    with pytest.raises(RuntimeError, match="private `_C._gone`, which torch .* lacks"):
        private._bind("_C._gone")()
    assert private.absent == ["_C._gone"] * 2


def some():
    return [torch.rand(2, 3), torch.rand(4)]


def adamw(amsgrad):
    columns = some(), some(), some(), some(), some() if amsgrad else [], [torch.tensor(1e30)] * 2
    return columns, {
        "lr": 0.1,
        "beta1": 0.9,
        "beta2": 0.99,
        "weight_decay": 0.2,
        "eps": 1e-3,
        "amsgrad": amsgrad,
        "maximize": False,
    }


def sgd(nesterov):
    fixed = {"dampening": 0.0, "maximize": False, "is_first_step": False}
    return (some(), some(), some()), dict(fixed, weight_decay=0.2, momentum=0.9, lr=0.1, nesterov=nesterov)


def unscale(value):
    return ([torch.rand(3), torch.tensor([value])], torch.zeros(1), torch.tensor([0.5])), {}


def softmax(function):
    return (torch.randn(2, 3), function(torch.randn(2, 3), 1), 1, torch.float32), {}


CALLS = [
    ("_foreach_add", lambda: ((some(), some()), {"alpha": 2})),
    ("_foreach_add_", lambda: ((some(), some()), {"alpha": -0.5})),
    ("_foreach_clamp_max_", lambda: ((some(), 0.5), {})),
    ("_foreach_clamp_min", lambda: ((some(), 0.5), {})),
    ("_foreach_copy_", lambda: ((some(), some()), {})),
    ("_foreach_mul", lambda: ((some(), 3.0), {})),
    ("_foreach_mul_", lambda: ((some(), torch.tensor(3.0)), {})),
    ("_foreach_norm", lambda: ((some(), 2, torch.float64), {})),
    ("_foreach_zero_", lambda: ((some(),), {})),
    ("_fused_adamw_", lambda: adamw(False)),
    ("_fused_adamw_", lambda: adamw(True)),
    ("_fused_sgd_", lambda: sgd(False)),
    ("_fused_sgd_", lambda: sgd(True)),
    ("_amp_foreach_non_finite_check_and_unscale_", lambda: unscale(1.0)),
    ("_amp_foreach_non_finite_check_and_unscale_", lambda: unscale(float("inf"))),
    ("_softmax_backward_data", lambda: softmax(torch.softmax)),
    ("_log_softmax_backward_data", lambda: softmax(torch.log_softmax)),
    (
        "_addmm_activation",
        lambda: ((torch.randn(3), torch.randn(2, 3), torch.randn(3, 3)), {"use_gelu": True}),
    ),
    ("_standard_gamma", lambda: ((torch.rand(5) + 1,), {})),
    ("_sample_dirichlet", lambda: ((torch.rand(5) + 1,), {})),
    ("_batch_norm_impl_index", lambda: ((torch.rand(4, 3), *[None] * 4, True, 0.0, 1e-5, False), {})),
    ("_C._nn.upsample_nearest2d", lambda: ((torch.rand(1, 1, 3, 3), [4, 4], 1.5, None), {})),
    ("_C._nn.upsample_bilinear2d", lambda: ((torch.rand(1, 1, 3, 3), [4, 4], False, None, None), {})),
]


@pytest.mark.parametrize(("path", "make"), CALLS, ids=[path for path, _ in CALLS])
def test_a_public_route_gives_the_same_result(path, make):
    call, seen, public = make(), [], private.public_routes[path]
    for function in (private._bind(path), public):
        args, options = copy.deepcopy(call)
        torch.manual_seed(1)
        result = function(*args, **options)
        changed = [x for x in private.pytree.tree_leaves(args) if isinstance(x, torch.Tensor)]
        seen.append((changed, [] if path.endswith("_") else private.pytree.tree_leaves(result)[:3]))
    torch.testing.assert_close(*seen)


@pytest.mark.parametrize("off", [private.autocast_off, private.public_routes["_C._DisableAutocast"]])
def test_autocast_is_turned_off(off):
    x = torch.ones(2, 2)
    with torch.autocast("cpu", torch.bfloat16):
        with off():
            assert (x @ x).dtype is torch.float32
        assert private.may_autocast() and (x @ x).dtype is torch.bfloat16


def test_a_view_is_known_and_shares_its_storage():
    x = torch.ones(4)
    assert not private.shares_storage(x) and private.base_of(x) is None
    view = x[1:]
    assert private.shares_storage(x) and private.base_of(view) is x


def test_transforms_are_seen():
    seen = []
    torch.vmap(lambda x: seen.append(private.in_transform()) or x)(torch.ones(2))
    with torch.autograd.forward_ad.dual_level():
        seen.append(private.in_forward_ad())
    assert seen == [True, True]
    assert not (private.in_transform() or private.in_forward_ad() or private.dispatch_modes())


@pytest.mark.parametrize("route", [private._cpu_engine, private._engine, private._run_backward])
def test_both_routes_differentiate(route, monkeypatch):
    monkeypatch.setattr(private, "_cpu_engine", route)
    x, unused, seed = (
        torch.ones(2, requires_grad=True),
        torch.ones(1, requires_grad=True),
        torch.tensor([1.0, 2.0]),
    )
    out = x * 3
    slope, nothing = private.differentiate([out], [seed], [x, unused], True)
    private.differentiate([out], [seed], None, False)
    assert (slope.tolist(), nothing, x.grad.tolist()) == ([3, 6], None, [3, 6])
