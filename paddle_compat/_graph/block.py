"""Block: a list of Paddle ops, and the table of its variables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._core.collector import collect_less_often
from .._core.errors import at_user_line, nearest
from .._core.parameter import Trainable
from .operator import Operator, slot_names
from .shapes import infer_op
from .tensor_attrs import move_tensor_attrs_to_slots
from .variable import Described, StaticParameter, Variable

if TYPE_CHECKING:
    from .program import Program

SlotsLike = Mapping[str, Any] | None
_MANY_OPS = 4096


class Block(Described):
    def __init__(self, program: "Program", idx: int, parent_idx: int = -1) -> None:
        self.program, self.idx, self.parent_idx = program, idx, parent_idx
        self.vars: dict[str, Variable] = {}
        self._ops: list[Operator] = []
        # Edits wait until the list is next read, so that a rewrite of every op takes linear time.
        self._inserted: dict[Operator, list[Operator]] = {}
        self._erased: set[Operator] = set()

    @property
    def ops(self) -> list[Operator]:
        """The ops in order. Change them with `append_op`, `_insert_op` and `_remove_op`."""
        if self._inserted or self._erased:  # A new list, since callers edit while they iterate.
            ops, pending = [], self._ops[::-1]
            while pending:
                if earlier := self._inserted.pop(pending[-1], None):
                    pending += reversed(earlier)
                elif (op := pending.pop()) not in self._erased:
                    ops.append(op)
            self._ops, self._inserted, self._erased = ops, {}, set()
        return self._ops

    def set_ops(self, ops: Sequence[Operator]) -> None:
        self._ops, self._inserted, self._erased = [], {}, set()
        self.program._edited()
        for op in ops:
            self.place(op)

    @property
    def parent(self) -> "Block | None":
        return self.program.blocks[self.parent_idx] if self.parent_idx >= 0 else None

    def has_var(self, name: str) -> bool:
        return name in self.vars

    def var(self, name: str) -> Variable:
        if not isinstance(name, str):
            raise TypeError(f"A variable's name must be a str, not {type(name).__name__}.")
        if name not in self.vars:
            raise ValueError(
                at_user_line(f"Block {self.idx} has no variable {name!r}.{nearest(name, self.vars)}")
            )
        return self.vars[name]

    def _find_var_recursive(self, name: str) -> Variable | None:
        if name in self.vars:
            return self.vars[name]
        return self.parent._find_var_recursive(name) if self.parent else None

    def _var_recursive(self, name: str) -> Variable:
        found = self._find_var_recursive(name)
        return self.var(name) if found is None else found

    def iter_parameters(self) -> Iterator[Any]:
        return (var for var in self.vars.values() if isinstance(var, Trainable))

    def all_parameters(self) -> list[Any]:
        return list(self.iter_parameters())

    def create_var(self, *, initializer: Any = None, **fields: Any) -> Variable:
        """Declare a variable, or return the one of that name if the declarations agree."""
        var = self.vars.get(fields.get("name") or "")
        if var is None:
            var = Variable(self, **fields)
        else:
            again = Variable(Block(self.program, self.idx), **fields)
            for field in ("_shape", "_dtype"):
                old, new = getattr(var, field), getattr(again, field)
                if old is None:
                    setattr(var, field, new)
                elif new is not None and old != new:
                    raise ValueError(
                        at_user_line(f"The variable {var.name!r} already has {field[1:]} {old}.")
                    )
        if initializer is not None:
            initializer(var, self)
        return var

    def create_parameter(
        self, shape: Any = None, *, initializer: Any = None, **fields: Any
    ) -> StaticParameter:
        fields = {"shape": shape, "dtype": None, **fields}
        fields.pop("attr", None)  # Paddle accepts it here, and doesn't read it.
        parameter = StaticParameter(self.program.global_block(), **fields)
        if initializer is not None and not any(parameter.name in op.output_arg_names for op in self.ops):
            initializer(parameter, self)
        return parameter

    def _add_var(self, var: Variable) -> None:
        self.vars[var.name] = var
        self.program._edited()

    def _remove_var(self, name: str, sync: bool = True) -> None:
        del self.vars[name]
        self.program._edited()

    def _rename_var(self, name: str, new_name: str | bytes) -> Variable:
        new_name = new_name.decode() if isinstance(new_name, bytes) else new_name
        var = self.var(name)
        if var.op is not None and var._made_at == self.program._version:
            ops = [var.op]
        else:
            seeing = (block for block in self.program.blocks if block._find_var_recursive(name) is var)
            ops = [op for block in seeing for op in block.ops]
        for op in ops:
            op._rename_input(name, new_name)
            op._rename_output(name, new_name)
        del self.vars[name]
        var._name = new_name
        self._add_var(var)
        return var

    def append_op(
        self,
        type: str | None = None,
        inputs: SlotsLike = None,
        outputs: SlotsLike = None,
        attrs: SlotsLike = None,
        stop_gradient: bool = False,
    ) -> Operator:
        """Add an op by type and slots, and work out the shapes and types of its outputs."""
        return self._insert_op(len(self.ops), type, inputs, outputs, attrs)

    def _prepend_op(self, *args: Any, **kwargs: Any) -> Operator:
        return self._insert_op(0, *args, **kwargs)

    def _insert_op(
        self,
        index: int,
        type: str | None = None,
        inputs: SlotsLike = None,
        outputs: SlotsLike = None,
        attrs: SlotsLike = None,
    ) -> Operator:
        if type is None:
            raise ValueError("An op needs a type.")
        before = self.ops[index] if index < len(self.ops) else None
        op = self.make_op(type, inputs, outputs, {k: v for k, v in (attrs or {}).items() if v is not None})
        move_tensor_attrs_to_slots(op, before)
        infer_op(op)
        if before is None or self._inserted:
            return self.place(op, before)
        listed, self._ops = self._ops, []
        self._ops = [*listed[:index], self.place(op), *listed[index:]]
        return op

    _insert_op_without_sync = _insert_op

    def _remove_op(self, index: int, sync: bool = True) -> None:
        self._ops = list(self.ops)
        del self._ops[index]
        self.program._edited()

    def _sync_with_cpp(self) -> None:
        """Paddle catches up with edits made through `desc` here. Ours are live."""

    def make_op(self, type: str, inputs: SlotsLike, outputs: SlotsLike, attrs: SlotsLike = None) -> Operator:
        """An op with the program's current role and device, not yet placed. Nothing is checked."""
        attrs = self.program._labels() | dict(attrs or {})
        return Operator(self, type, slot_names(inputs), slot_names(outputs), attrs)

    def place(self, op: Operator, before: Operator | None = None) -> Operator:
        """Put an op at the end, or before another."""
        ops = self.ops if op in self._erased else self._ops
        (ops if before is None else self._inserted.setdefault(before, [])).append(op)
        if len(ops) == _MANY_OPS:
            collect_less_often()
        for name in op.output_arg_names:
            if (var := self._find_var_recursive(name)) is not None:
                var.op = op
        self.program._edited()
        return op

    def adopt(self, op: Operator) -> Operator:
        """Append a copy of an op from a program that this block's was copied from."""
        twin = self.place(op._copy_to(self))
        if op.sub_block:
            twin.attrs["sub_block"] = self.program.blocks[op.sub_block.idx]
        return twin

    def erase(self, op: Operator) -> None:
        self._erased.add(op)
        self.program._edited()

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        lines = [
            *(var.to_string(throw_on_error, with_details) for var in self.vars.values()),
            "",
            *map(str, self.ops),
        ]
        return f"{{ // block {self.idx}\n" + "".join(f"    {line}".rstrip() + "\n" for line in lines) + "}"
