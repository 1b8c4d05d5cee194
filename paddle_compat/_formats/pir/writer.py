"""Writing a Program as a `.json` program. Each write to a variable makes a new value."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..._core.dtype import VarType
from ..._core.parameter import Trainable
from ..._core.signatures import Argument, kernel
from ..._graph.binding import Binding
from ..._graph.block import Block
from ..._graph.operator import Operator, as_list
from ..._graph.program import Program
from ..._graph.variable import Variable
from ..._ops import load_all
from ..ends import fetch_names
from ..lowering import lowered
from ..parameters import persistables
from .builder import ABSENT, NULL, Builder, Value, vector_of
from .choice import RELEASE, Names, choose, runs_on_cpu
from .decompositions import FOR_PIR
from .nodes import ANYWHERE, ELEMENTS, RELEASES, Node, kind_of, name_of, type_node

#: Each variable's present value.
Values = dict[str, Value]
_NUMBERS = {"Bool": VarType.BOOL, "Int64": VarType.INT64, "Complex": VarType.COMPLEX128}
#: Kernels that count in int64, where our entries count in int32.
_WIDE_COUNTS = ("matrix_rank", "matrix_rank_tol", "matrix_rank_atol_rtol")


class Unwritable(NotImplementedError):
    """Paddle 3's kernels can't express the program."""


def serialize_pir(program: Program) -> bytes:
    """`program` is a model: it has feed and fetch ops."""
    program = lowered(program, True, FOR_PIR, runs_on_cpu)
    _chain_repeated_results(program)
    writer = _Writer(program)
    if writer.problems:
        ops = "; ".join(f"{type} ({', '.join(sorted(why))})" for type, why in sorted(writer.problems.items()))
        raise Unwritable(f"Paddle 3's .json programs can't hold these ops: {ops}.")
    header = {"magic": "pir", "trainable": True, "version": len(RELEASES) - 1}
    content = {"base_code": header, "program": {"regions": [writer.region]}}
    return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()


def _chain_repeated_results(program: Program) -> None:
    """Paddle merges equal ops, and then loses the name of a result. So a repeated result copies the one before."""
    fetched, last = set(fetch_names(program)), dict[str, str]()
    for op in program.global_block().ops:
        is_copy = op.type == "assign" or (op.type == "scale" and not op.attrs.keys() & {"scale", "bias"})
        if is_copy and op.output("Out")[0] in fetched:
            (source,) = op.input("X")
            op.inputs["X"], last[source] = [last.get(source, source)], op.output("Out")[0]


def _type_of(var: Variable) -> Node:
    if (var.lod_level and var.is_data) or var.type not in (VarType.LOD_TENSOR, VarType.LOD_TENSOR_ARRAY):
        raise ValueError("an input with LoD, or a variable that is no tensor")
    return type_node(var.dtype, var._shape or (), var.type is VarType.LOD_TENSOR_ARRAY)


def _dtype_of(value: Value) -> VarType:
    type = value.type["D"][0] if name_of(value.type) == "t_vec" else value.type
    return ELEMENTS[name_of(type["D"][0])]


def _new_values(op: Operator) -> list[str]:
    """The variables that an op writes, less those that its kernel updates by itself, as batch norm's does."""
    entry = load_all().get(op.type)
    if entry is None or op.sub_block:
        return []
    return [name for slot in entry.outputs if not slot.overwrites for name in op.output(slot.name)]


def _rebound(block: Block, is_loop: bool) -> list[str]:
    """The outer variables that get new values in a block, and so are its op's results.

    Saved variables are changed where they are. So is an array, but Paddle notices that only in a loop's own body.
    """
    names: list[str] = []
    for op in block.ops:
        names += [name for name in op.output_arg_names if not (is_loop and _is_changed_in_place(op, name))]
    outer = (name for name in dict.fromkeys(names) if name not in block.vars)
    return [name for name in outer if not block._var_recursive(name).persistable]


def _is_changed_in_place(op: Operator, name: str) -> bool:
    slot = {"write_to_array": "Array", "pop_from_array": "X"}.get(op.type, "")
    return op.input(slot) == [name]


class _Writer:
    def __init__(self, program: Program) -> None:
        self.build = Builder()
        self.problems: dict[str, set[str]] = defaultdict(set)
        with self.build.region() as (self.region, _):
            values: Values = {}
            for var in persistables(program):
                is_trainable = isinstance(var, Trainable) and not var.stop_gradient
                try:
                    values[var.name] = self.build.parameter(var.name, _type_of(var), is_trainable)
                except ValueError as error:
                    self.problems[var.name].add(str(error))
            written = {name for op in program._all_ops() for name in _new_values(op)}
            for name in sorted(written & values.keys()):
                # Paddle's predictor would take a parameter for a constant, but not the result of a write to it.
                (values[name],) = self.build.add("1.assign_out_", [values[name]] * 2, [values[name].type])
            self._block(program.global_block(), values)

    def _block(self, block: Block, values: Values) -> None:
        special = {"feed": self._feed, "fetch": self._fetch, "assign": self._assign, "while": self._while}
        special |= {"conditional_block": self._branch, "select_input": self._select}
        for op in block.ops:
            try:
                special.get(op.type, self._kernel)(op, values)
            except ValueError as error:
                self.problems[op.type].add(str(error))

    def _read(self, op: Operator, name: str, values: Values) -> Value:
        """A variable that has no value yet reads as an empty array, or as zeros."""
        if name not in values:
            var = op.block._var_recursive(name)
            if var.type is VarType.LOD_TENSOR_ARRAY:
                attrs = {"dtype": ("DataType", var.dtype)}
                values[name] = self.build.add("1.create_array", [], [_type_of(var)], attrs)[0]
            else:
                zeros = self.build.full(
                    [min(abs(size), 1) for size in var._shape or ()], 0, var.dtype, ANYWHERE
                )
                values[name] = zeros
        return values[name]

    def _write(self, op: Operator, name: str, value: Value, values: Values) -> None:
        if op.block._var_recursive(name).persistable and name in values:
            (value,) = self.build.add("1.assign_out_", [value, values[name]], [values[name].type])
        values[name] = value

    def _feed(self, op: Operator, values: Values) -> None:
        var = op.block.var(op.output("Out")[0])
        attrs = {
            "name": ("Str", var.name),
            "shape": ("IntArray", var._shape),
            "dtype": ("DataType", var.dtype),
        }
        values[var.name] = self.build.add("1.data", [], [_type_of(var)], attrs | {"place": ("Place", None)})[
            0
        ]

    def _fetch(self, op: Operator, values: Values) -> None:
        value, position = self._read(op, op.input("X")[0], values), op.attrs["col"]
        attrs = {"name": ("Str", f"fetch_name_{position}"), "col": ("Int32", position)}
        self.build.add("1.fetch", [value], [value.type], attrs)

    def _assign(self, op: Operator, values: Values) -> None:
        source, target = (op.block._var_recursive(names[0]) for names in (op.input("X"), op.output("Out")))
        value = self._read(op, source.name, values)
        is_result = target.name.startswith("save_infer_model/")
        may_change = source.persistable or value.is_array
        self._write(op, target.name, self.build.copy(value) if may_change or is_result else value, values)

    def _inner(self, op: Operator, values: Values) -> tuple[Block, list[str]]:
        """A sub-block and the variables that it rebinds. The outer arrays that it uses are made first."""
        assert op.sub_block is not None
        for name in op.input_arg_names:
            if op.block._var_recursive(name).type is VarType.LOD_TENSOR_ARRAY:
                self._read(op, name, values)
        return op.sub_block, _rebound(op.sub_block, op.type == "while")

    def _results(self, op: Operator, names: Sequence[str], seen: Sequence[Sequence[Value]]) -> list[Node]:
        """The types of variables that several paths set. A size is fixed only if it is on all of them."""
        types = []
        for name, options in zip(names, zip(*seen)):
            var = op.block._var_recursive(name)
            shapes = [x.type["D"][1] for x in options]
            shapes = [shape for shape in shapes if len(shape) == max(map(len, shapes))]
            sizes = [column[0] if len(set(column)) == 1 else -1 for column in zip(*shapes)]
            types.append(type_node(_dtype_of(options[0]), sizes, var.type is VarType.LOD_TENSOR_ARRAY))
        return types

    def _branch(self, op: Operator, values: Values) -> None:
        if not op.attrs.get("is_scalar_condition"):
            raise ValueError("a condition that is not a scalar")
        if op.sub_block is None or not op.sub_block.ops:
            return
        condition, (body, names) = self._read(op, op.input("Cond")[0], values), self._inner(op, values)
        regions, seen = [], list[list[Value]]()
        for taken in (True, False):
            with self.build.region() as (region, _):
                inner = dict(values)
                if taken:
                    self._block(body, inner)
                self.build.finish(results := [self._read(op, name, inner) for name in names])
            regions.append(region)
            # What stands in for an unset variable is never read, so its sizes don't count.
            seen.append(
                [
                    x if taken or name in values else y
                    for name, x, y in zip(names, results, (seen or [results])[0])
                ]
            )
        values.update(
            zip(names, self.build.add("1.if", [condition], self._results(op, names, seen), None, regions))
        )

    def _select(self, op: Operator, values: Values) -> None:
        if len(op.input("X")) != 2:
            raise ValueError("more than two choices")
        condition = self.build.cast(self._read(op, op.input("Mask")[0], values), VarType.BOOL)
        regions, seen = [], []
        for name in reversed(op.input("X")):
            with self.build.region() as (region, _):
                self.build.finish(results := [self._read(op, name, dict(values))])
            regions.append(region)
            seen.append(results)
        (result,) = self.build.add(
            "1.if", [condition], self._results(op, op.output("Out"), seen), None, regions
        )
        self._write(op, op.output("Out")[0], result, values)

    def _while(self, op: Operator, values: Values) -> None:
        (body, names), condition = self._inner(op, values), op.input("Condition")[0]
        go = self._read(op, condition, values)
        firsts = [self._read(op, name, values) for name in names]
        declared = [Value(0, _type_of(op.block._var_recursive(name))) for name in names]
        types = self._results(op, names, [firsts, declared])
        # The loop works in its operands' memory, so each must be a copy that nothing else reads.
        firsts = [self.build.copy(x._replace(type=type)) for x, type in zip(firsts, types)]
        with self.build.region(types) as (region, arguments):
            inner = values | dict(zip(names, arguments))
            self._block(body, inner)
            self.build.finish([self._read(op, name, inner) for name in (condition, *names)])
        values.update(
            zip(names, self.build.add("1.while", [self.build.copy(go), *firsts], types, None, [region]))
        )

    def _kernel(self, op: Operator, values: Values) -> None:
        if op.type not in load_all():
            raise ValueError("no such op")
        binding, given = choose(op, load_all()[op.type])
        chosen, operands = binding.kernel, dict[str, Value]()
        for argument in chosen.arguments:
            operands[argument.name] = self._operand(op, argument, given[argument.name], values, operands)
        for holder, operand in chosen.in_place.items():
            names = op.output(binding.outputs.get(holder, ""))
            is_meant = binding.entry.overwritten or any(_is_changed_in_place(op, name) for name in names)
            if operands[operand] is not ABSENT and not is_meant:
                operands[operand] = self.build.copy(operands[operand])
        attrs = {
            x.name: (kind_of(given[x.name]) if x.kind == "plain" else x.kind, given[x.name])
            for x in chosen.attrs
            if x.kind != "plain" or given[x.name] is not None
        }
        types = [self._result_type(op, binding, result, operands) for result in chosen.results]
        is_custom = any(x.kind.startswith("tensor") for x in chosen.results)
        stop_gradient = not binding.entry.differentiable or all(x.stop_gradient for x in operands.values())
        name = f"{3 if is_custom else 1}.{chosen.name}"
        for result, value in zip(
            chosen.results, self.build.add(name, [*operands.values()], types, attrs, (), stop_gradient)
        ):
            self._keep(op, binding, result, value, values)

    def _keep(self, op: Operator, binding: Binding, result: Argument, value: Value, values: Values) -> None:
        slot = next((s for s in binding.entry.outputs if s.name == binding.outputs.get(result.name)), None)
        if slot is None or slot.overwrites or not (names := op.output(slot.name)):
            return
        if binding.kernel.name in _WIDE_COUNTS:
            value = self.build.cast(value, VarType.INT32)
        for name, item in zip(names, self.build.split(value) if name_of(value.type) == "t_vec" else [value]):
            if not _is_changed_in_place(op, name):
                self._write(op, name, item, values)

    def _operand(
        self, op: Operator, argument: Argument, given: Any, values: Values, earlier: Values
    ) -> Value:
        if isinstance(given, Names):
            items = [self._read(op, name, values) for name in given.names]
            return self.build.combine(items) if given.many else items[0]
        if argument.kind == "IntArray":
            return self.build.whole_numbers(as_list(given))
        if argument.kind == "DenseTensorArray":
            return self._read(op, op.output("Out")[0], {})
        if given is None or (isinstance(given, list | tuple) and not given):
            # An RNN's dropout state is the one tensor that a kernel needs and our entry doesn't.
            return ABSENT if argument.optional else self.build.full([0], 0, VarType.UINT8, ANYWHERE)
        if isinstance(given, list | tuple):
            return self.build.whole_numbers(given, VarType.INT32)
        dtypes = [_dtype_of(x) for x in earlier.values() if x is not ABSENT] or [
            op.attrs.get("dtype", VarType.FP64)
        ]
        real = VarType.FP32 if dtypes[0] in (VarType.FP16, VarType.BF16, VarType.FP32) else VarType.FP64
        if argument.name in ("rtol", "atol"):  # Their kernels take no other type.
            return self.build.full([1], given, VarType.FP64)
        return self.build.full([1], given, _NUMBERS.get(kind_of(given), real))

    def _result_type(self, op: Operator, binding: Binding, result: Argument, operands: Values) -> Node:
        """A result that the op doesn't name is never read, so its type need only be of the right kind."""
        twin = kernel(f"{binding.kernel.name}_", "pir", RELEASE) or binding.kernel
        held = operands.get(twin.in_place.get(result.name, ""))
        is_vector = result.kind in ("[DenseTensor]", "tensors")
        if names := op.output(binding.outputs.get(result.name, "")):
            types = [_type_of(op.block._var_recursive(name)) for name in names]
            if binding.kernel.name in _WIDE_COUNTS:
                return type_node(VarType.INT64, types[0]["D"][1])
            return vector_of(types) if is_vector else types[0]
        if held:
            return NULL if held is ABSENT else held.type
        first = next(iter(operands.values()), ABSENT)
        is_bytes = first is ABSENT or result.name in ("mask", "reserve", "reserve_space", "dropout_state_out")
        spare = type_node(VarType.UINT8 if is_bytes else _dtype_of(first), [-1])
        lengths = map(len, (*op.inputs.values(), *op.outputs.values()))
        return vector_of([spare] * max(lengths)) if is_vector else spare
