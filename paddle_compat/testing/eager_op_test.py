"""OpTest as Paddle 2.5 and later have it, and the helpers that op tests import with it."""

import random
import unittest
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.dtype import numpy_dtype
from .._core.place import CPUPlace, CUDAPlace, Place, current_place, is_compiled_with_cuda
from .._graph.modes import disable_static, enable_static
from .._graph.operator import as_list
from .._graph.program import Program, program_guard
from .._graph.scope import LoDTensor, Scope
from .._ops import find_op
from ..framework.flags import FLAGS
from ..static import data
from .numeric_gradient import get_numeric_gradient
from .op_case import SHAPE_ONLY, OpCase
from .testsuite import array_of, by_name, create_op, names_in, plain_attrs
from .tolerances import (
    assert_gradient_close,
    assert_output_close,
    convert_float_to_uint16,
    convert_uint16_to_float,
    copy_bits_from_float_to_uint16,
    is_excused,
)

__all__ = [
    "OpTest",
    "OpTestTool",
    "_set_use_system_allocator",
    "check_out_dtype",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "copy_bits_from_float_to_uint16",
    "get_device_place",
    "get_numeric_gradient",
    "get_places",
    "paddle_static_guard",
    "randomize_probability",
    "skip_check_grad_ci",
    "skip_check_inplace_ci",
]

#: A test's dtype is the first of these among its inputs.
_DTYPES = "float64 float32 float16 int64 int32 uint16 int16 int8 uint8 bool".split()
#: Keywords that have Paddle repeat a check on another of its engines.
_ENGINES = frozenset(
    {
        "check_cinn",
        "check_symbol_infer",
        "check_auto_parallel",
        "only_check_prim",
        "check_pir",
        "check_new_ir",
        "check_prim_pir",
        "check_pir_onednn",
    }
)


class OpTest(unittest.TestCase):
    """A subclass's `setUp` sets `op_type`, `inputs`, `outputs` and perhaps `attrs` and `python_api`."""

    op_type: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    dtype: Any = None
    _random_states: tuple[Any, Any]
    #: The test was written for a release before 2.5.
    _old = False

    @classmethod
    def setUpClass(cls) -> None:
        cls._random_states = np.random.get_state(), random.getstate()
        cls.dtype, cls.outputs = None, {}
        np.random.seed(123)  # Tests' inputs, and so their tolerances, assume these two seeds.
        random.seed(124)

    @classmethod
    def tearDownClass(cls) -> None:
        if hasattr(cls, "_random_states"):
            np.random.set_state(cls._random_states[0])
            random.setstate(cls._random_states[1])

    def is_float16_op(self) -> bool:
        return self._has_dtype("float16")

    def is_bfloat16_op(self) -> bool:
        return self._has_dtype("uint16")

    def _has_dtype(self, name: str) -> bool:
        types = self.dtype, getattr(self, "output_dtype", None)
        return any(dtype in (name, np.dtype(name).type) for dtype in types)

    def infer_dtype_from_inputs_outputs(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        for field, slots in (("dtype", inputs), ("output_dtype", outputs)):
            present = {array_of(value).dtype.name for value in by_name(slots).values()}
            if found := next((name for name in _DTYPES if name in present), None):
                setattr(self, field, np.dtype(found))

    def _check_grad_helper(self) -> None:
        """Settle `self.dtype`, on which the tolerances depend."""
        if self.is_float16_op() or self.is_bfloat16_op():
            self.dtype = self.output_dtype = np.float16 if self.is_float16_op() else np.uint16
        else:
            self.infer_dtype_from_inputs_outputs(getattr(self, "inputs", {}), self.outputs)

    def _get_places(self) -> list[Place]:
        """The CPU, and a GPU if there is one. As in Paddle, a float16 test runs only on a GPU."""
        gpus = get_places()[1:]
        if self.dtype in (np.float16, "float16"):
            return gpus
        return [CPUPlace(), *([] if getattr(self, "_cpu_only", False) else gpus)]

    def _case(self, place: Place, unchecked: Collection[str] | None = None) -> OpCase:
        """`unchecked` is given when results are compared: the op must then have every other output."""
        self._check_grad_helper()
        declared = {slot.name for slot in find_op(self.op_type).outputs}
        if unchecked is not None and (lacking := self.outputs.keys() - declared - SHAPE_ONLY - {*unchecked}):
            self.fail(f"The op {self.op_type!r} has no output {min(lacking)!r}.")
        return OpCase(
            self.op_type,
            getattr(self, "inputs", {}),
            names_in({slot: value for slot, value in self.outputs.items() if slot in declared}),
            plain_attrs(getattr(self, "attrs", {})),
            place,
            getattr(self, "python_api", None),
            getattr(self, "python_out_sig", None),
            self._old,
        )

    def _calc_output(self, place: Place, parallel: bool = False, no_check_set: Any = None) -> tuple[Any, Any]:
        """The results of a program that holds the op, and their names."""
        case = self._case(place, no_check_set or ())
        if not self.outputs:
            case = replace(case, outputs={slot.name: [slot.name] for slot in find_op(case.type).outputs})
        names = [n for slot, names in case.outputs.items() if slot not in (no_check_set or ()) for n in names]
        self.program = case.program()
        self.op: Any = self.program.global_block().ops[-1]
        return case.execute(self.program, names), names

    def calc_output(self, place: Place) -> list[Any]:
        return self._calc_output(place)[0]

    def check_output(
        self,
        atol: float = 1e-5,
        rtol: float = 1e-5,
        no_check_set: Any = None,
        equal_nan: bool = False,
        check_dygraph: bool = True,
        check_prim: bool = False,
        inplace_atol: Any = None,
        **engines: bool,
    ) -> None:
        """Compare every output's values, shape and LoD, in a program and in dygraph, on each place."""
        for place in self._get_places():
            self.check_output_with_place(place, atol, rtol, no_check_set, equal_nan, check_dygraph, **engines)

    def check_output_with_place(
        self,
        place: Place,
        atol: float = 0,
        rtol: float = 0,
        no_check_set: Any = None,
        equal_nan: bool = False,
        check_dygraph: bool = True,
        check_prim: bool = False,
        inplace_atol: Any = None,
        **engines: bool,
    ) -> None:
        """As in Paddle, the relative tolerance follows from each output's dtype, whatever `rtol` says."""
        _check_engines(engines)
        self._check_outputs(place, atol, no_check_set or (), equal_nan, [True] * bool(check_dygraph))

    def _check_outputs(
        self,
        place: Place,
        atol: float,
        unchecked: Collection[str],
        equal_nan: bool,
        through_api: Sequence[bool],
    ) -> None:
        results, names = self._calc_output(place, no_check_set=unchecked)
        case, expected = self._case(place), by_name(self.outputs)
        if self.dtype == np.float64 and not is_excused(self.op_type, "float64 output"):
            atol = 0
        elif self.is_bfloat16_op():
            atol = max(atol, 0.1 if self._old else 0.01)
        elif self.is_float16_op():
            atol = max(atol, 0.001)
        if self._compares_with_float32():
            wide = case.in_float32()
            expected = dict(zip(names, map(np.array, wide.execute(wide.program(), names))))
        runs = {"static mode": dict(zip(names, results))}
        runs |= {"python_api" if api else "dygraph": case.dygraph_outputs(api) for api in through_api}
        returned = [
            name for slot in case.python_outputs or case.outputs for name in case.outputs.get(slot, [slot])
        ]
        for way, actual in runs.items():
            for name in expected.keys() & (names if way != "python_api" else {*names} & {*returned}):
                what = f"{self.op_type}: the output {name!r}, by {way} on {place},"
                self._compare(actual.get(name), expected[name], what, atol, equal_nan)
        self._check_lod_levels(runs["static mode"])

    def _compares_with_float32(self) -> bool:
        return self.is_float16_op() and not self._old and not is_excused(self.op_type, "float16 reference")

    def _compare(
        self, actual: LoDTensor | None, expected: Any, what: str, atol: float, equal_nan: bool
    ) -> None:
        if actual is None:
            self.assertEqual(array_of(expected).size, 0, f"{what} was not computed.")
            return
        assert_output_close(np.array(actual), array_of(expected), what, atol, equal_nan)
        if isinstance(expected, tuple):
            lengths, wanted = actual.recursive_sequence_lengths(), [list(level) for level in expected[1]]
            if lengths != wanted:
                self.fail(f"{what} has the LoD {lengths}, not {wanted}.")

    def _check_lod_levels(self, results: dict[str, Any]) -> None:
        for name, result in results.items():
            declared = self.program.global_block().var(name).lod_level
            if isinstance(result, LoDTensor) and declared != len(result.lod()):
                if not is_excused(self.op_type, "lod level"):
                    self.fail(
                        f"{self.op_type}: {name!r} has lod_level {declared}, but the LoD {result.lod()}."
                    )

    def check_output_customized(self, checker: Callable[..., Any], custom_place: Place | None = None) -> None:
        for place in self._get_places() + as_list(custom_place):
            self.check_output_with_place_customized(checker, place)

    def check_output_with_place_customized(self, checker: Callable[..., Any], place: Place) -> None:
        """Give `checker` the results as arrays, the shortest first."""
        checker(sorted(map(np.array, self.calc_output(place)), key=lambda array: array.shape[:1]))

    def check_grad(self, *args: Any, **kwargs: Any) -> None:
        """`check_grad_with_place` on each place."""
        self._check_grad_helper()
        for place in self._get_places():
            self.check_grad_with_place(place, *args, **kwargs)

    def check_grad_with_place(
        self,
        place: Place,
        inputs_to_check: Collection[str],
        output_names: Any,
        no_grad_set: Any = None,
        numeric_grad_delta: float = 0.005,
        in_place: bool = False,
        max_relative_error: float = 0.005,
        user_defined_grads: Any = None,
        user_defined_grad_outputs: Any = None,
        check_dygraph: bool = True,
        check_prim: bool = False,
        only_check_prim: bool = False,
        numeric_place: Place | None = None,
        atol: float = 1e-5,
        check_eager: bool = False,
        **engines: bool,
    ) -> None:
        """Compare the inputs' gradients, in a program and in dygraph, with numeric ones or the test's own."""
        _check_engines(engines)
        case, wrt, of = self._case(place), list(inputs_to_check), as_list(output_names)
        seeds = as_list(user_defined_grad_outputs) or None
        if self._is_fine():
            numeric_grad_delta, max_relative_error = 1e-5, 1e-7
        if user_defined_grads:
            expected = user_defined_grads
        elif self._compares_with_float32():
            expected = case.in_float32().static_gradients(wrt, of, seeds)
        else:
            scope, where = Scope(), numeric_place or place
            op = create_op(scope, case.type, case.inputs, self.outputs, case.attrs)
            expected = [
                get_numeric_gradient(where, scope, op, case.inputs, name, of, numeric_grad_delta)
                for name in wrt
            ]
        runs = {"static mode": case.static_gradients(wrt, of, seeds)}
        for api in self._dygraph_ways(check_dygraph, check_eager):
            runs["python_api" if api else "dygraph"] = case.dygraph_gradients(wrt, of, seeds, api)
        for way, actual in runs.items():
            self._assert_is_close(expected, actual, wrt, max_relative_error, f"by {way} on {place}", atol)

    def _dygraph_ways(self, check_dygraph: bool, check_eager: bool) -> list[bool]:
        """For each check to make in dygraph, whether it goes through `python_api`."""
        return [True] * bool(check_dygraph)

    def _is_fine(self) -> bool:
        return self.dtype == np.float64 and not is_excused(self.op_type, "float64 gradient")

    def _get_gradient(
        self,
        input_to_check: Collection[str],
        place: Place,
        output_names: Any,
        no_grad_set: Any,
        user_defined_grad_outputs: Any = None,
    ) -> list[np.ndarray]:
        seeds = as_list(user_defined_grad_outputs) or None
        return self._case(place).static_gradients(list(input_to_check), as_list(output_names), seeds)

    def _assert_is_close(
        self,
        numeric_grads: Sequence[Any],
        analytic_grads: Sequence[Any],
        names: Collection[str],
        max_relative_error: float,
        msg_prefix: str,
        atol: float = 1e-5,
    ) -> None:
        for expected, actual, name in zip(numeric_grads, analytic_grads, names):
            least = 0.001 if self.is_float16_op() else 0.0
            if np.uint16 in (actual.dtype, np.asarray(expected).dtype):
                least = 0.04 if self._old else 0.01
            assert_gradient_close(
                actual,
                expected,
                f"{self.op_type}: the gradient of {name!r}, {msg_prefix},",
                max(max_relative_error, least),
                fine=self._is_fine(),
                atol=max(atol, 0.1) if self.is_bfloat16_op() and not self._old else None,
            )

    @staticmethod
    def np_dtype_to_fluid_dtype(input: Any) -> Any:
        return input

    np_value_to_fluid_value = np_dtype_to_fluid_dtype

    def get_sequence_batch_size_1_input(self, lod: Any = None, shape: Any = None) -> tuple[np.ndarray, Any]:
        """A random input of one sequence."""
        return np.random.uniform(0.1, 1, shape or [13, 23]).astype("float32"), lod or [[13]]

    def get_sequence_instance_size_0_input(
        self, lod: Any = None, shape: Any = None
    ) -> tuple[np.ndarray, Any]:
        """A random input with empty sequences at both ends and in the middle."""
        return self.get_sequence_batch_size_1_input(
            lod or [[0, 0, 4, 0, 3, 0, 0, 5, 0, 0]], shape or [12, 10]
        )


def _check_engines(engines: dict[str, bool]) -> None:
    if unknown := engines.keys() - _ENGINES:
        raise TypeError(f"OpTest has no option {min(unknown)!r}.")


class OpTestTool:
    skip_if = staticmethod(unittest.skipIf)

    @staticmethod
    def skip_if_not_cpu() -> Any:
        return unittest.skipUnless(current_place().is_cpu_place(), "The test is for a CPU.")

    @staticmethod
    def skip_if_not_cpu_bf16() -> Any:
        return unittest.skipUnless(current_place().is_cpu_place(), "The test is for bfloat16 on a CPU.")


def skip_check_grad_ci(reason: str | None = None) -> Callable[[type], type]:
    """Tells Paddle's CI not to demand a kind of check from a class. We demand none."""
    if not isinstance(reason, str):
        raise AssertionError("Give the reason for skipping the check.")
    return lambda cls: cls


skip_check_inplace_ci = skip_check_grad_ci


@contextmanager
def paddle_static_guard() -> Iterator[None]:
    """Static mode inside the block, and dygraph after it."""
    enable_static()
    try:
        yield
    finally:
        disable_static()


def check_out_dtype(
    api_fn: Callable[..., Any],
    in_specs: Any,
    expect_dtypes: Sequence[str],
    target_index: int = 0,
    **configs: Any,
) -> None:
    """Check that the result has the dtype of one input. A spec is `(shape,)` or `(shape, dtype)`."""
    for dtype in expect_dtypes:
        with paddle_static_guard(), program_guard(Program()):
            specs: list[Any] = [
                (*spec, dtype if i == target_index else "float32") for i, spec in enumerate(in_specs)
            ]
            out = api_fn(*(data(f"data_{i}", spec[0], spec[1]) for i, spec in enumerate(specs)), **configs)
        if numpy_dtype(out.dtype) != dtype:
            raise ValueError(f"{api_fn.__name__} gives {numpy_dtype(out.dtype)} for {dtype}.")


def get_places() -> list[Place]:
    return [CPUPlace(), *([CUDAPlace(0)] if is_compiled_with_cuda() else [])]


def get_device_place() -> Place:
    return get_places()[-1]


def randomize_probability(batch_size: int, class_num: int, dtype: Any = "float32") -> np.ndarray:
    """Random rows that each sum to 1."""
    weights = np.random.uniform(0.1, 1.0, (batch_size, class_num)).astype(dtype)
    return weights / weights.sum(axis=1, keepdims=True)


def _set_use_system_allocator(value: bool | None = None) -> bool:
    before = FLAGS["FLAGS_use_system_allocator"]
    FLAGS["FLAGS_use_system_allocator"] = before if value is None else value
    return before
