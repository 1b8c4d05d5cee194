"""Every private name of torch's that the package calls. torch may change these in any release.

Each is bound once, to torch's own object, so a call costs nothing more. Where torch lacks one that only buys
speed, the name is bound to a public route to the same result.
"""

import contextlib
import functools
import importlib
import itertools
import linecache
import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd
from torch.overrides import has_torch_function
from torch.utils import _python_dispatch, _pytree

Function = Callable[..., Any]
Tensors = Sequence[Tensor]

pytree = _pytree
DispatchMode = _python_dispatch.TorchDispatchMode
#: The paths that this torch lacks, for `doctor`.
absent: list[str] = []
#: The public route for each path that has one.
public_routes: dict[str, Function] = {}


def _bind(path: str, public: Function | None = None, root: object = torch) -> Function:
    """`torch.<path>`. If that is absent, the public route, or else a function that says what is wrong."""

    def refuse(*_: object, **__: object) -> None:
        raise RuntimeError(
            f"This needs torch's private `{path}`, which torch {torch.__version__} lacks. "
            "`paddle-compat doctor` names the releases of torch that are tested."
        )

    if public is not None:
        public_routes[path] = public
    try:
        return functools.reduce(getattr, path.split("."), root)  # type: ignore[return-value]
    except AttributeError:
        absent.append(path)
        return public or refuse


# Modes.


@contextlib.contextmanager
def _autocast_off() -> Iterator[None]:
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


set_grad_enabled = _bind("_C._set_grad_enabled", torch.set_grad_enabled)
autocast_off = _bind("_C._DisableAutocast", _autocast_off)
is_tracing = _bind("_C._is_tracing", torch.jit.is_tracing)
# These choose between a shortcut and the general way. With no answer, the general way is taken.
may_autocast = _bind("_C._is_any_autocast_enabled", lambda: True)
dispatch_modes = _bind("_C._len_torch_dispatch_stack", lambda: 1)
in_transform = _bind("_C._are_functorch_transforms_active", lambda: True)
is_zero_tensor = _bind("Tensor._is_zerotensor", lambda _: True)
has_storage = _bind("_C._has_storage", lambda _: False)


def arguments_of(kernel: Any) -> list[tuple[str, bool]]:
    """The name of each of a kernel's arguments, and whether it is changed in place."""
    return [(x.name, bool(x.alias_info and x.alias_info.is_write)) for x in kernel._schema.arguments]


def in_forward_ad() -> bool:
    return getattr(forward_ad, "_current_level", 0) >= 0


# A tensor's insides.

_storage_users = _bind("_C._storage_Use_Count", lambda _: 3)


#: How many references torch has to a tensor: one for Python, and one for each view of it or graph that saved it.
holders = _bind("Tensor._use_count", lambda _: 3)
#: A number that changes whenever this thread adds a node to a graph.
nodes_made = _bind("autograd._get_sequence_nr", itertools.count().__next__)


def tensors_on_storage(x: Tensor) -> int:
    count: int = _storage_users(x.untyped_storage()._cdata)
    return count - 1  # One user is the storage object.


def shares_storage(x: Tensor) -> bool:
    """Whether another tensor may use this one's memory."""
    return tensors_on_storage(x) > 1


def base_of(x: Tensor) -> Tensor | None:
    """The tensor that `x` is a view of."""
    return x._base


def version_of(x: Tensor) -> int:
    return x._version


def local_tensor(dtensor: Any) -> Tensor:
    """A DTensor's own memory. `to_local` gives a view, with a node in autograd."""
    local: Tensor = dtensor._local_tensor
    return local


# The public ones refuse a sparse tensor that has a row twice.
sparse_values = _bind("Tensor._values")
sparse_indices = _bind("Tensor._indices")

# What a graph has saved.

_saved_fields: dict[type, list[str]] = {}


def saved_by(node: object) -> Iterator[tuple[Any, Tensor, Function]]:
    """Each `SavedTensor` of a node that no hook has packed, with its tensor and a function that unpacks it."""
    if type(node) not in _saved_fields:
        _saved_fields[type(node)] = [name for name in dir(type(node)) if name.startswith("_raw_saved_")]
    for name in _saved_fields[type(node)]:
        with contextlib.suppress(RuntimeError):  # A backward pass has freed them.
            held = getattr(node, name)
            for saved in held if isinstance(held, tuple) else [held]:
                if saved is not None and saved.unpack_hook is None and saved.data is not None:
                    yield saved, saved.data, _unpacker(node, name, saved, saved is held)


def _unpacker(node: object, name: str, saved: Any, is_alone: bool) -> Function:
    """torch 2.11 unpacks only a whole field, so there one of a list counts as unchanged, and backward refuses it."""
    if hasattr(saved, "unpack"):
        return saved.unpack
    return lambda: getattr(node, name.removeprefix("_raw")) if is_alone else None


def outdated_version(unpack: Function) -> int:
    """The version at which a tensor was saved, if it has changed since, or else -1. Only torch's error tells it."""
    try:
        unpack()
    except RuntimeError as error:
        if found := re.search(r"expected version (\d+)", str(error)):
            return int(found[1])
    return -1


# Backward passes.


def _run_backward(
    outputs: Any,
    seeds: Any,
    retain: bool,
    create: bool,
    inputs: Any,
    allow_unreachable: bool,
    accumulate_grad: bool,
) -> Any:
    if accumulate_grad:
        return torch.autograd.backward(outputs, seeds, retain, create)
    return torch.autograd.grad(outputs, inputs, seeds, retain, create, allow_unused=allow_unreachable)


_engine = _bind("autograd.graph._engine_run_backward", _run_backward)
#: The same, without handing Python's context to a device's threads.
_cpu_engine = _bind("autograd.Variable._execution_engine.run_backward", _run_backward)


def differentiate(
    outputs: Sequence[Any], seeds: Tensors, inputs: Sequence[Any] | None, retain: bool, create: bool = False
) -> Any:
    """`torch.autograd.grad`, or without inputs `backward`, for seeds that have their outputs' shapes and types.

    Those two import sympy to compare the shapes, which takes longer than a small script.
    """
    if is_compiling() or in_transform() or has_torch_function(seeds):
        run: Function = _run_backward
    else:
        run = _cpu_engine if seeds and seeds[0].is_cpu else _engine
    return run(tuple(outputs), tuple(seeds), retain, create, tuple(inputs or ()), True, inputs is None)


def quick_apply(function: Any) -> Function:
    """An autograd Function's `apply` without torch's Python around either pass. `vmap` and the like can't use it."""
    if hasattr(function, "_backward_cls"):
        function._backward_cls.apply = function.backward
    return getattr(super(torch.autograd.Function, function), "apply", function.apply)


# Updates of many tensors at once.


def _each(function: Function) -> Function:
    def run(xs: Tensors, *operands: object, **options: object) -> list[Tensor]:
        columns = [x if isinstance(x, list | tuple) else [x] * len(xs) for x in operands]
        return [function(*row, **options) for row in zip(xs, *columns)]

    return run


def _norm(x: Tensor, order: float, dtype: torch.dtype | None = None) -> Tensor:
    norm: Tensor = torch.linalg.vector_norm(x, order, dtype=dtype)
    return norm


def _sgd(weights: Tensors, grads: Tensors, speeds: Tensors, is_first_step: bool, **options: Any) -> None:
    sgd(list(weights), list(grads), list(speeds), foreach=False, **options)


def _adamw(*columns: list[Tensor], **options: Any) -> None:
    adamw(*columns, foreach=False, **options)  # type: ignore[arg-type, misc]


def _unscale(xs: Tensors, found: Tensor, inverse: Tensor) -> None:
    for x in xs:
        found.masked_fill_(x.isfinite().logical_not().any(), 1.0)
        x.mul_(inverse.reshape(()))


foreach_add = _bind("_foreach_add", _each(torch.add))
foreach_add_ = _bind("_foreach_add_", _each(Tensor.add_))
foreach_clamp_max_ = _bind("_foreach_clamp_max_", _each(Tensor.clamp_max_))
foreach_clamp_min = _bind("_foreach_clamp_min", _each(torch.clamp_min))
foreach_copy_ = _bind("_foreach_copy_", _each(Tensor.copy_))
foreach_mul = _bind("_foreach_mul", _each(torch.mul))
foreach_mul_ = _bind("_foreach_mul_", _each(Tensor.mul_))
foreach_norm = _bind("_foreach_norm", _each(_norm))
foreach_zero_ = _bind("_foreach_zero_", _each(Tensor.zero_))
fused_sgd_ = _bind("_fused_sgd_", _sgd)
fused_adamw_ = _bind("_fused_adamw_", _adamw)
check_and_unscale_ = _bind("_amp_foreach_non_finite_check_and_unscale_", _unscale)

# Kernels.


def _softmax_backward(grad: Tensor, out: Tensor, axis: int, _: torch.dtype) -> Tensor:
    return out * (grad - (grad * out).sum(axis, keepdim=True))


def _log_softmax_backward(grad: Tensor, out: Tensor, axis: int, _: torch.dtype) -> Tensor:
    return grad - out.exp() * grad.sum(axis, keepdim=True)


def _addmm_activation(bias: Tensor, x: Tensor, w: Tensor, use_gelu: bool) -> Tensor:
    z = torch.addmm(bias, x, w)
    return torch.nn.functional.gelu(z, approximate="tanh" if x.is_cuda else "none") if use_gelu else z.relu_()


def _gamma(alpha: Tensor) -> Tensor:
    return torch.distributions.Gamma(alpha, 1.0, validate_args=False).rsample()


def _dirichlet(alpha: Tensor) -> Tensor:
    return torch.distributions.Dirichlet(alpha, validate_args=False).sample()


softmax_backward = _bind("_softmax_backward_data", _softmax_backward)
log_softmax_backward = _bind("_log_softmax_backward_data", _log_softmax_backward)
addmm_activation = _bind("_addmm_activation", _addmm_activation)
standard_gamma = _bind("_standard_gamma", _gamma)
sample_dirichlet = _bind("_sample_dirichlet", _dirichlet)
#: Takes `native_batch_norm`'s arguments and then whether cuDNN is allowed. The first three results are the same.
batch_norm_any_backend = _bind("_batch_norm_impl_index", lambda *args: torch.native_batch_norm(*args[:-1]))
#: By method and rank. `interpolate` takes a size or a scale, and these take both.
upsample = {
    name: _bind(f"_C._nn.upsample_{name}", getattr(torch.ops.aten, f"upsample_{name}"))
    for name in "nearest1d nearest2d nearest3d linear1d bilinear2d bicubic2d trilinear3d".split()
}
upsample_antialiased = {name: _bind(f"_C._nn._upsample_{name}2d_aa") for name in ("bilinear", "bicubic")}

# oneDNN.

onednn_has_bf16 = _bind("ops.mkldnn._is_mkldnn_bf16_supported", lambda: False)
onednn_has_fp16 = _bind("ops.mkldnn._is_mkldnn_fp16_supported", lambda: False)
cpu_has_avx512_bf16 = _bind("cpu._is_avx512_bf16_supported", lambda: False)
_before = len(absent)
onednn_pack_filter = _bind("ops.mkldnn._reorder_convolution_weight")
onednn_convolution = _bind("ops.mkldnn._convolution_pointwise.default")
onednn_convolution_into = _bind("ops.mkldnn._convolution_pointwise_.binary")
#: Without these, a predictor keeps its plain convolutions.
has_onednn_convolution = len(absent) == _before
_before = len(absent)
onednn_pack_weight = _bind("ops.mkldnn._reorder_linear_weight")
onednn_linear = _bind("ops.mkldnn._linear_pointwise.default")
#: Without these, products stay on torch's BLAS.
has_onednn_linear = len(absent) == _before
cpu_features = _bind("_C._cpu._get_cpu_capability", dict)

# Data loading.

shared_storage = _bind("UntypedStorage._new_shared", lambda size: torch.UntypedStorage(size).share_memory_())


def loader_workers(batches: Iterator[Any]) -> list[Any]:
    """The processes behind a DataLoader's iterator."""
    return list(getattr(batches, "_workers", ()))


# Symbolic sizes, under `torch.export`.

#: Tells the tracer that something holds.
assume = _bind("_check")


def _shape_env() -> Any:
    return torch._guards.detect_fake_mode().shape_env  # type: ignore[union-attr]


@contextlib.contextmanager
def assuming(usual_truth: Callable[[Any], bool | None]) -> Iterator[None]:
    """Where the tracer can't tell a fact about sizes, it takes this function's word for the sympy expression.

    It remembers the answers only if the block succeeds, so that another try may give others.
    """
    from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

    env = _shape_env()
    evaluate, facts = env.evaluate_expr, []

    def answering(*args: object, **kwargs: object) -> object:
        try:
            return evaluate(*args, **kwargs)
        except GuardOnDataDependentSymNode as error:
            is_flag = any(env.var_to_range[symbol].upper <= 1 for symbol in error.cond.free_symbols)
            if is_flag or (truth := usual_truth(error.cond)) is None:
                raise
            facts.append(error.cond if truth else ~error.cond)
            return truth

    env.evaluate_expr = answering
    try:
        yield
    finally:
        del env.evaluate_expr
    for fact in dict.fromkeys(facts):
        assume(env.create_symboolnode(fact))


@contextlib.contextmanager
def off_the_record() -> Iterator[None]:
    """Ops give results of the right shapes, and add nothing to the graph."""
    from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing

    with _shape_env().ignore_fresh_unbacked_symbols(), disable_proxy_modes_tracing():
        yield


def shape_cache_off() -> contextlib.AbstractContextManager[Any]:
    """With symbolic sizes, the cache of ops' result shapes costs more than it saves."""
    patch: contextlib.AbstractContextManager[Any] = importlib.import_module("torch._dynamo.config").patch(
        fake_tensor_cache_enabled=False
    )
    return patch


def drop_assumptions(program: Any) -> None:
    """A program checks that no size is one of those for which the tracer met a shortcut, such as 0 or 1."""
    program._guards_code = [guard for guard in program._guards_code if "!=" not in guard]
    checks = "_assert_scalar", "_assert_tensor_metadata", "sym_constrain_range_for_size"
    for node in reversed(program.graph.nodes):
        if getattr(node.target, "_opname", None) in checks:
            program.graph.erase_node(node)


# Others that have no public route.


def compiler_errors_suppressed() -> contextlib.AbstractContextManager[Any]:
    """Within it, code that `torch.compile` fails on is logged, and runs uncompiled."""
    patch: contextlib.AbstractContextManager[Any] = torch._dynamo.config.patch(suppress_errors=True)
    return patch


def forget_source_with(forward: Function) -> None:
    """fx keeps the source of every graph for ever, and a script may lower a new program at each step."""
    name, loader = forward.__code__.co_filename, getattr(torch.fx.graph_module, "_loader", None)
    for sources in (getattr(loader, "eval_cache", {}), linecache.cache):
        weakref.finalize(forward, sources.pop, name, None)


def build_library(program: torch.export.ExportedProgram, path: str, options: dict[str, Any]) -> str:
    inductor = importlib.import_module("torch._inductor")
    return str(inductor.aoti_compile_and_package(program, package_path=path, inductor_configs=dict(options)))


def load_library(path: str) -> Callable[[list[Tensor]], list[Tensor]]:
    """`aoti_load_package` would import all of the compiler."""
    run: Callable[[list[Tensor]], list[Tensor]] = _library_loader(path, "model", False, 1, -1).run
    return run


_library_loader = _bind("_C._aoti.AOTIModelPackageLoader")
after_backward = _bind("autograd.Variable._execution_engine.queue_callback")
strong_wolfe = _bind("_strong_wolfe", root=importlib.import_module("torch.optim.lbfgs"))
