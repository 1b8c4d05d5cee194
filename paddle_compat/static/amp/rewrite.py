"""Rewriting a forward program for mixed precision, by choosing each op's type and inserting casts."""

from collections import Counter
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from ..._core import unique_name
from ..._core.dtype import TO_TORCH, VarType, as_dtype, dtype_name
from ..._core.op_table import Op
from ..._core.state import state
from ..._graph.block import Block
from ..._graph.operator import Operator, OpRole
from ..._graph.program import Program, name_scope
from ..._graph.scope import Scope, global_scope
from ..._graph.shapes import STRUCTURAL, output_metas
from ..._graph.variable import EMPTY, Variable
from ..._ops import find_op, load_all
from ...amp.amp_lists import EXTRA_BLACK_LIST, NEVER_CAST, listed_as, stays_wide, supports
from .lists import AutoMixedPrecisionLists

__all__ = ["cast_model_to_fp16", "cast_parameters_to_fp16", "fp16_guard", "rewrite_program"]

WIDE = VarType.FP32
_GUARDED = "__use_fp16__"
_SUFFIXES = {VarType.FP16: "fp16", VarType.BF16: "bf16", WIDE: "fp32"}
_PRODUCTS = ("matmul_v2", "matmul", "mul")


def fp16_guard() -> AbstractContextManager[None]:
    """With `use_fp16_guard` at level O2, only the ops made inside this block run in 16 bits."""
    return name_scope(_GUARDED)


class Rewrite:
    """One pass over a program's forward ops. Level O0 runs every op in the types that it was built with."""

    def __init__(
        self,
        program: Program,
        lists: AutoMixedPrecisionLists,
        dtype: VarType,
        level: str,
        use_guard: bool = False,
        use_promote: bool = False,
    ) -> None:
        self.program, self.lists, self.dtype, self.level = program, lists, dtype, level
        self.use_guard, self.use_promote = use_guard and level == "O2", use_promote
        #: Variables that were float32 and are now 16-bit, and those that an op kept in float32 on purpose.
        self.narrowed: set[str] = set()
        self.kept_wide: set[str] = set()
        self.writers = Counter(n for op in program._all_ops() for n in op.output_arg_names)
        #: A branch that isn't taken leaves its results without a value, so the op that picks one can't cast them.
        branches = (op for op in program._all_ops() if op.type == "conditional_block")
        self.from_sub_blocks = {name for op in branches for name in op.output_arg_names}

    def run(self, parameters: Collection[str] | None = None) -> set[str]:
        """Returns the parameters that are now 16-bit: the given ones, or at O2 those that no float32 op uses."""
        if parameters is None:
            parameters = self._narrow_parameters() if self.level == "O2" else ()
        for name in parameters:
            if (var := self.program.global_block().vars.get(name)) is not None and var.dtype is WIDE:
                var._dtype = self.dtype
                self.narrowed.add(name)
        self._block(self.program.global_block())
        self.program._edited()
        return set(parameters)

    def _narrow_parameters(self) -> set[str]:
        narrow, wide = set[str](), set[str]()
        for op, entry in ((op, e) for op in self.program._all_ops() if (e := self._entry(op))):
            forbidden = self._must_be_wide(op, entry)
            for slot, names in op.inputs.items():
                (wide if forbidden or stays_wide(entry, slot) else narrow).update(names)
        found = (p for p in self.program.all_parameters() if p.dtype is WIDE and not self.writers[p.name])
        return {p.name for p in found} & (narrow - wide)

    @staticmethod
    def _entry(op: Operator) -> Op | None:
        is_forward = not op.attrs.get("op_role", 0) & ~OpRole.Loss
        return (
            find_op(op.type) if is_forward and op.type not in STRUCTURAL and op.type in load_all() else None
        )

    def _name(self, entry: Op) -> str:
        return listed_as(entry, self.lists.white_list, self.lists.black_list)

    def _must_be_wide(self, op: Operator, entry: Op) -> bool:
        name, lists, used = self._name(entry), self.lists, op.input_arg_names + op.output_arg_names
        if self.level == "O0" or not supports(entry, TO_TORCH[self.dtype]) or name in lists.unsupported_list:
            return True
        if self.use_guard and _GUARDED not in op.attrs.get("op_namescope", ""):
            return True
        has_effects = entry.impure or entry.overwritten
        if (has_effects and not entry.differentiable) or lists.black_varnames & {*used}:
            return True
        if entry.impure and name not in lists.gray_list:  # The ops of split layers are on that list.
            return True
        if any(op.block._var_recursive(n).type is VarType.LOD_TENSOR_ARRAY for n in used):
            return True
        if self.from_sub_blocks.intersection(op.input_arg_names):
            return True
        if self.level == "O2":
            return name in lists.black_list & EXTRA_BLACK_LIST and not state.level.short_amp_lists
        return name in lists.black_list or (self.level == "OD" and name not in lists.white_list)

    def _is_narrow(self, op: Operator, entry: Op, floats: list[tuple[str, Variable]]) -> bool | None:
        """True for 16 bits, False for float32, and None for an op that nothing decides."""
        if self._must_be_wide(op, entry):
            return False
        name = self._name(entry)
        deciding = [var for slot, var in floats if not stays_wide(entry, slot)]
        if name in self.lists.white_list:
            return True
        if self.use_promote or op.type in NEVER_CAST:
            return bool(deciding) and all(var.dtype is self.dtype for var in deciding)
        if self.level == "O2":
            return True
        if name not in self.lists.gray_list or any(var.name in self.kept_wide for var in deciding):
            return False
        return any(var.name in self.narrowed for var in deciding) or None

    def _block(self, block: Block) -> None:
        #: Casts that can be used again, by source, then by type and device tag.
        casts: dict[str, dict[Any, Variable]] = {}
        previous = None
        for op in list(block.ops):
            if op.sub_block is not None:
                self._block(op.sub_block)
            elif entry := self._entry(op):
                self._op(op, entry, previous, casts)
            for name in op.output_arg_names:
                casts.pop(name, None)
            previous = op

    def _op(self, op: Operator, entry: Op, previous: Operator | None, casts: dict[str, Any]) -> None:
        block, device = op.block, op.attrs.get("op_device", "")
        slots = [slot.name for slot in entry.inputs if slot.name not in entry.overwritten]
        given = [(s, block._var_recursive(n)) for s in slots for n in op.inputs.get(s, ()) if n != EMPTY]
        floats = [(s, v) for s, v in given if v.dtype in (WIDE, self.dtype) and v.type is VarType.LOD_TENSOR]
        if not floats:
            return
        narrow = self._is_narrow(op, entry, floats)
        if op.type == "cast":
            op.attrs["in_dtype"] = floats[0][1].dtype
            return
        for slot, var in floats:
            to_narrow = narrow and not stays_wide(entry, slot)
            if not (var.dtype is WIDE if to_narrow else var.name in self.narrowed):
                continue
            target, made = self.dtype if to_narrow else WIDE, casts.setdefault(var.name, {})
            if (target, device) not in made:
                # A bias is cast ahead of its product, which keeps the two ops together for fusion.
                early = previous is not None and previous.type in _PRODUCTS and not self.writers[var.name]
                made[target, device] = self._twin(block, var, target)
                self._cast(op, var, made[target, device], previous if early else op)
            op.inputs[slot] = [made[target, device].name if n == var.name else n for n in op.inputs[slot]]
        if narrow:
            self._retype_outputs(op, entry)
        elif narrow is False:
            self.kept_wide.update(op.output_arg_names)

    def _twin(self, block: Block, var: Variable, dtype: VarType) -> Variable:
        name = f"{var.name}.cast_{_SUFFIXES[dtype]}"
        name = name if block._find_var_recursive(name) is None else unique_name.generate(name)
        fields: dict[str, Any] = {"lod_level": var.lod_level, "stop_gradient": var.stop_gradient}
        return Variable(block, name=name, shape=var._shape, dtype=dtype, **fields)

    @staticmethod
    def _cast(serves: Operator, source: Variable, target: Variable, before: Operator | None) -> None:
        attrs = {"in_dtype": source.dtype, "out_dtype": target.dtype, "op_role": int(OpRole.Forward)}
        attrs["op_device"] = serves.attrs.get("op_device", "")
        cast = serves.block.make_op("cast", {"X": source}, {"Out": target}, attrs)
        cast.line = serves.line
        serves.block.place(cast, before)

    def _retype_outputs(self, op: Operator, entry: Op) -> None:
        block = op.block
        for slot, metas in zip(entry.outputs, output_metas(op, entry)):
            names = op.outputs.get(slot.name, [])
            for i, (name, meta) in enumerate(zip(names, metas if isinstance(metas, list) else [metas])):
                var = block._var_recursive(name)
                if meta is None or as_dtype(meta.dtype) is not self.dtype or var.dtype is not WIDE:
                    continue
                if var.persistable or var.is_data or var.block is not block or self.writers[name] > 1:
                    # Something else relies on this variable's type, so the result is cast back.
                    result = self._twin(block, var, self.dtype)
                    names[i], result.op = result.name, op
                    self._cast(op, result, var, next(iter(block.ops[op.idx + 1 :]), None))
                else:
                    var._dtype = self.dtype
                    self.narrowed.add(name)


def rewrite_program(
    main_prog: Program, amp_lists: AutoMixedPrecisionLists, dest_type: Any = VarType.FP16
) -> None:
    """Rewrite a forward program at level O1."""
    Rewrite(main_prog, amp_lists, as_dtype(dest_type), "O1").run()


def cast_model_to_fp16(
    program: Program,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_fp16_guard: bool = True,
    dest_type: Any = VarType.FP16,
    level: str = "O2",
    use_promote: bool = False,
) -> set[str]:
    """Rewrite a forward program. Returns the names of the parameters that are now 16-bit."""
    lists = amp_lists or AutoMixedPrecisionLists(dtype=dtype_name(dest_type))
    return Rewrite(program, lists, as_dtype(dest_type), level, use_fp16_guard, use_promote).run()


def cast_parameters_to_fp16(
    place: Any,
    program: Program,
    scope: Scope | None = None,
    to_fp16_var_names: Collection[str] | None = None,
    dest_type: Any = VarType.FP16,
    rewrite_master_weight: bool = False,
    master_weights: dict[str, Any] | None = None,
) -> None:
    """Cast the values of the named parameters, and with `rewrite_master_weight` copy them to their masters."""
    scope = scope or global_scope()
    for name in {p.name for p in program.all_parameters()} & set(to_fp16_var_names or ()):
        if (value := scope.load(name)) is None:
            raise RuntimeError(f"The parameter {name!r} has no value yet. Run the startup program first.")
        if rewrite_master_weight and name in (master_weights or {}):
            scope.store(master_weights[name].name, value.float().clone())  # type: ignore[index]
        scope.store(name, value.to(TO_TORCH[as_dtype(dest_type)]))
