"""Changing a dygraph tensor in place.

torch makes the write, so its views carry the values and the gradient, and its version counter guards what a
backward pass needs. But torch's backward needs other tensors than Paddle's: the input of `relu6`, say, where
Paddle keeps the output. So if a graph may hold the memory of a computed tensor, the graph is left that memory,
and the Tensors that share it first move to a copy. So do those of a constant that is held only as a view, a mask
or an index. A weight never moves, nor does memory that other code shares: see `old_values`.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from weakref import ref

import torch
from torch.autograd.graph import GradientEdge
from torch.compiler import is_dynamo_compiling
from torch.utils.weak import WeakTensorKeyDictionary

from .. import _torch_private as private
from . import old_values
from .aliases import Family, family_of, is_plain, root_of, same_memory, sharers
from .lod import carry_lod
from .parameter import Handle
from .tensor import Tensor, wrap

Write = Callable[[torch.Tensor], object]
#: For a parameter that writes have thawed: its values before them, as a leaf, and after them.
_histories = WeakTensorKeyDictionary()
#: How many of its earlier places in the graph a Tensor remembers.
_EDGES_KEPT = 16


def is_thawed(x: Tensor) -> bool:
    """Whether it is a parameter whose next gradient passes back through a write."""
    return not is_dynamo_compiling() and x._t in _histories


def is_tracked(x: Tensor, by_gradient: bool) -> bool:
    """Whether autograd records a change to `x`. `by_gradient` says that the new values take gradients."""
    value = x._t
    if not (torch.is_grad_enabled() and (by_gradient or value.requires_grad)):
        return False
    if value.requires_grad and value.is_leaf and (is_dynamo_compiling() or value not in _histories):
        raise ValueError(f"The leaf tensor {x.name!r} needs a gradient, so it can't be changed in place.")
    return True


def change(x: Tensor, write: Write, by_gradient: bool = False) -> None:
    """Let `write` change the torch tensor that holds `x`'s values."""
    tracked = is_tracked(x, by_gradient)
    if is_dynamo_compiling():
        _change_compiled(x, write, tracked)
        return
    family = family_of(x)
    if _is_unshared_result(x, family) if tracked else _is_free(x, family):
        write(x._t)
    elif _must_stay(x, members := _with_histories_kept(sharers(x))):
        _keep_old_values(members)
        _change_where_it_is(x, members, write, tracked)
    elif any(member._is_shared for member in members) and is_plain(x._t):
        _renew_where_they_are(members)
        write(x._t)
    else:
        if tracked or family.was_computed or not all(map(_is_constant, members)):
            _renew(members, _copies if _held_elsewhere(members) else list)
            family.was_computed = False
        elif private.nodes_made() and _only_torch_needs(members):
            _renew(members, _copies)
        else:
            _keep_old_values(members)
            family.free_at = private.nodes_made()
        write(x._t)
    if tracked:
        x._connected, x._earlier = None, ()
    count_write(x)


def replace_constant(x: Tensor, value: Tensor) -> bool:
    """The short way to `replace`, for two plain constants that no graph concerns. Returns whether it applied."""
    old, new, family = x._t, value._t, x._family
    if old.requires_grad or new.requires_grad or is_dynamo_compiling() or family is None:
        return False
    if value._family is not None or old.is_sparse or new.is_sparse or not _is_free(x, family):
        return False
    if (
        old.shape != new.shape
        or old.dtype != new.dtype
        or old.device != new.device
        or not old.is_contiguous()
    ):
        return False
    carry_lod(new, old.copy_(new))
    count_write(x)
    return True


def leave_memory(x: Tensor) -> None:
    """`x` is about to be given other memory. What has been computed from it keeps the old values."""
    if not is_dynamo_compiling() and _is_leaf_root(x._t) and old_values.keep(x._t, leaving=True):
        torch.autograd.graph.increment_version(x._t)


def _is_leaf_root(value: torch.Tensor) -> bool:
    return value.is_leaf and private.base_of(value) is None


def replace(x: Tensor, new: torch.Tensor) -> None:
    """Give `x` the values of `new`, a fresh result of its shape and type."""
    if x._t.requires_grad and is_tracked(x, False) and _may_take(x, new):
        _hold(x, new)
        x._earlier = ()
        count_write(x)
    else:
        change(x, lambda target: target.copy_(new), new.requires_grad)
        carry_lod(new, x._t)


def _may_take(x: Tensor, new: torch.Tensor) -> bool:
    """Whether nothing could tell if `x` took `new` itself, which saves copying it."""
    if is_dynamo_compiling():
        return private.base_of(x._t) is None
    return new.is_contiguous() and not x._is_shared and _is_alone(sharers(x))


def rebind_changed(x: Tensor, new: torch.Tensor, tracked: bool) -> None:
    """Give `x` a result whose elements can't be copied into its memory, such as one of another shape."""
    old = x._t
    if not is_dynamo_compiling() and not same_memory(old, new):
        writes, x._family = family_of(x).writes, None
        family_of(x).writes = writes
    if tracked:
        _hold(x, new)
    elif isinstance(old, torch.nn.Parameter):
        old.data = new
    else:
        x._t = new.requires_grad_(old.requires_grad and new.is_floating_point())
    x._connected, x._earlier = None, ()
    count_write(x)


def count_write(x: Tensor) -> None:
    if not is_dynamo_compiling():
        family = x._family or family_of(x)
        family.writes += 1
        if family.reversal is not None:
            family.reversal.write_back(x)
        for reversal in list(family.reversals) if family.reversals else ():
            reversal.catch_up()


def operand_for(x: Tensor, others: Iterable[object]) -> Tensor:
    """What an in-place function is to read: `x`, or a copy if its graph couldn't be left `x`'s memory."""
    by_gradient = False
    for other in others:
        if isinstance(other, Tensor) and other._t.requires_grad:
            by_gradient = True
    if not ((by_gradient or x._t.requires_grad) and is_tracked(x, by_gradient)):
        return x
    if x._family is None and type(x) is Tensor and not (x._is_gradient or is_dynamo_compiling()):
        return x
    if not (is_dynamo_compiling() or _must_stay(x, sharers(x))):
        return x
    value = _history(x._t)[1] if isinstance(x._t, torch.nn.Parameter) else x._t
    return wrap(carry_lod(value, value.clone()))


def _is_constant(x: Tensor) -> bool:
    return not x._t.requires_grad and x._connected is None


def _is_unshared_result(x: Tensor, family: Family) -> bool:
    """Whether it was computed, and no other tensor or graph has its memory."""
    value = x._t
    if len(family) > 1 or value.is_leaf or family.of_gradient or private.base_of(value) is not None:
        return False
    return private.holders(value) == 1 and is_plain(value) and not private.shares_storage(value)


def _is_free(x: Tensor, family: Family) -> bool:
    """Whether no graph can concern the memory."""
    if family.free_at == private.nodes_made():
        return True
    return len(family) == 1 and not family.was_computed and _is_constant(x) and private.holders(x._t) == 1


def _is_alone(members: Sequence[Tensor]) -> bool:
    """Whether there is one Tensor, which may take other memory without regard to the rest of its own."""
    x, *others = members
    root = root_of(x._t)
    is_free = x._connected is None and (x._family is None or x._family.reversal is None)
    keeps_layout = x._t.is_contiguous() or 0 in x._t.stride()  # Which reshapes are views depends on it.
    return is_free and keeps_layout and not others and not (root.is_leaf and root.requires_grad)


def _values(members: Sequence[Tensor]) -> list[torch.Tensor]:
    values = [value for member in members for value in (member._t, member._connected) if value is not None]
    return list({id(value): value for value in values}.values())


def _roots(members: Sequence[Tensor]) -> list[torch.Tensor]:
    return list({id(root): root for root in map(root_of, _values(members))}.values())


class _SameMemory(torch.autograd.Function):
    @staticmethod
    def forward(_: object, value: torch.Tensor) -> torch.Tensor:
        return value.detach()

    @staticmethod
    def backward(_: object, *grads: torch.Tensor) -> torch.Tensor:
        return grads[0]


def _with_histories_kept(members: list[Tensor]) -> list[Tensor]:
    """A write gives torch's views new histories. As in Paddle, one with a hook keeps the history that it has.

    Each also notes its place in the graph, for `paddle.grad`.
    """
    for member in members:
        if member._is_watched and member._t.requires_grad and private.base_of(member._t) is not None:
            with torch.enable_grad():
                member._t = carry_lod(member._t, _SameMemory.apply(member._t))
        if len(members) > 1:
            _note_edge(member)
    return members


def _note_edge(x: Tensor) -> None:
    with suppress(RuntimeError):  # A result of `unbind` whose source torch code has changed has no history.
        if (node := x._t.grad_fn) is not None and not (x._earlier and x._earlier[-1].node is node):
            x._earlier = (*x._earlier, GradientEdge(node, x._t.output_nr))[-_EDGES_KEPT:]


def _keep_old_values(members: Sequence[Tensor]) -> None:
    values = _values(members)
    for root in _roots(members):
        old_values.keep(root, values)


def _hold(x: Tensor, value: torch.Tensor) -> None:
    if x._t.retains_grad:
        x._retained = x._t
    x._t = value


def _must_stay(x: Tensor, members: Sequence[Tensor]) -> bool:
    """Whether the memory is that of a weight, a gradient, other code, or a buffer that `x` is a view of."""
    if any(
        root.is_leaf and (root.requires_grad or isinstance(root, torch.nn.Parameter))
        for root in _roots(members)
    ):
        return True
    is_buffer = (isinstance(m, Handle) and not m._t.requires_grad for m in members[1:])
    # A shared result that has views is left to `_renew_where_they_are`, since they must all take the history.
    is_borrowed = (m._is_shared and (len(members) == 1 or not m._t.requires_grad) for m in members)
    return any(is_buffer) or any(is_borrowed) or family_of(x).of_gradient


def _change_where_it_is(x: Tensor, members: Sequence[Tensor], write: Write, tracked: bool) -> None:
    """As in Paddle, the memory's owner takes the values and stays a leaf. Only `x` takes their history."""
    old = x._t
    if not tracked:
        write(old)
    elif isinstance(old, torch.nn.Parameter):
        _change_frozen(old, write)
    else:
        new, alias = old.clone(), carry_lod(old, old.detach())
        write(new)
        _hold(x, alias.copy_(new))
    # torch refuses to use a result of `unbind` once its source has changed.
    _renew([member for member in members if private.base_of(member._t) is not None], list)


def _change_frozen(weight: torch.Tensor, write: Write) -> None:
    """A frozen parameter takes values that have a gradient, and so thaws.

    It stays the leaf that optimizers hold. As in Paddle, its next gradient passes back through the write.
    """
    before, after = _history(weight)
    write(after := after.clone())
    weight.detach().copy_(after.detach())
    _histories[weight] = before, after


def _history(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    if weight not in _histories:
        _histories[weight] = (weight.detach().clone().requires_grad_(),) * 2
        weight.requires_grad_().register_hook(partial(_pass_back, ref(weight)))
    history: tuple[torch.Tensor, torch.Tensor] = _histories[weight]
    return history


def _pass_back(weight: "ref[torch.Tensor]", grad: torch.Tensor) -> torch.Tensor | None:
    if (history := _histories.pop(weight(), None)) is None:
        return None
    before, after = history
    after.backward(grad.to_dense().to(after), retain_graph=True)
    passed: torch.Tensor = torch.zeros_like(before) if before.grad is None else before.grad
    passed = passed.to(grad.device, grad.dtype)
    return passed.to_sparse(grad.sparse_dim()) if grad.is_sparse else passed


def _change_compiled(x: Tensor, write: Write, tracked: bool) -> None:
    """`torch.compile` sees no families."""
    old = x._t
    root = root_of(old)
    if not tracked or (root is not old and not (root.is_leaf and root.requires_grad)):
        write(old)
        return
    x._t, x._connected = old.clone(), None
    write(x._t)
    if root is not old:
        old.detach().copy_(x._t.detach())


def _held_elsewhere(members: Sequence[Tensor]) -> bool:
    """Whether anything but these Tensors, such as a graph, may hold their memory."""
    root, *others = _roots(members)
    if others or not is_plain(root):
        return True
    views = [value for value in _values(members) if value is not root]
    is_accounted_for = private.holders(root) == private.tensors_on_storage(root) == 1 + len(views)
    return not is_accounted_for or any(private.holders(view) > 1 for view in views)


def _only_torch_needs(members: Sequence[Tensor]) -> bool:
    """Whether a graph holds this constant in a way that Paddle's may not: as a view, a mask or an index."""
    root, *others = _roots(members)
    if others or not is_plain(root):
        return False
    if all(member._t is not root for member in members) or not _held_elsewhere(members):
        return False
    holders, tensors = private.holders(root), private.tensors_on_storage(root)
    return holders == tensors or (holders > tensors and not (root.is_floating_point() or root.is_complex()))


def _renew_where_they_are(members: Sequence[Tensor]) -> None:
    """Other code shares the memory, so it is the graphs that take a copy."""
    if not _held_elsewhere(members):
        _renew(members, list)
        return
    _keep_old_values(members)
    for root in _roots(members):
        old_values.keep_result(root)
    _renew(members, _successors)


def _successors(roots: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Tensors on the roots' memory that go on from their histories, and leave the roots as graphs saved them."""
    return [carry_lod(root, root.detach().copy_(root)) if root.requires_grad else root for root in roots]


def _renew(members: Sequence[Tensor], new_roots: Callable[[list[torch.Tensor]], list[torch.Tensor]]) -> None:
    """Make each view again, of its root's replacement, as one that torch lets us write to."""
    with torch.enable_grad():
        if new_roots is _copies and _is_alone(members):
            _hold(members[0], carry_lod(members[0]._t, members[0]._t.clone()))
            return
        roots = _roots(members)
        renewed = dict(zip(map(id, roots), new_roots(roots)))
        for old in _values(members):
            if id(old) not in renewed:
                renewed[id(old)] = carry_lod(old, _view_like(old, renewed[id(root_of(old))]))
    for member in members:
        if (new := renewed[id(member._t)]) is not member._t:
            _hold(member, new)
        if member._connected is not None:
            member._connected = renewed[id(member._connected)]


def _copies(roots: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Copies that share memory just as the roots do, and through which gradients flow."""
    first = roots[0]
    if not is_plain(first) or (
        len(roots) == 1 and first.is_contiguous() and first.nbytes == first.untyped_storage().nbytes()
    ):
        return [carry_lod(root, root.clone()) for root in roots]
    storage, copies = first.untyped_storage().clone(), []
    for root in roots:
        copy = root.new_empty(0).set_(storage, root.storage_offset(), root.shape, root.stride())
        copies.append(carry_lod(root, copy.copy_(root) if root.requires_grad else copy))
    return copies


def _view_like(view: torch.Tensor, root: torch.Tensor) -> torch.Tensor:
    if view.is_complex() and not root.is_complex():
        return torch.view_as_complex(_view_like(torch.view_as_real(view), root))
    if root.is_complex() and not view.is_complex():
        root = torch.view_as_real(root)
    return root.as_strided(view.shape, view.stride(), view.storage_offset())
