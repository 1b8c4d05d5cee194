"""LayerHelper, with which a program defines its own layers from ops."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import torch

from .._core import unique_name
from .._core.dtype import VarType, as_dtype, get_default_dtype, torch_dtype
from .._core.state import state
from .._core.tensor import Tensor, wrap
from .._graph.by_slots import run_into
from .._graph.operator import as_list
from .._graph.program import Program, default_main_program, default_startup_program
from .._graph.variable import StaticParameter
from .._ops import ops
from .parameters import ParamAttr, make_parameter

Slots = Mapping[str, Any] | None


class LayerHelper:
    def __init__(self, layer_type: str, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs
        self.name: str = kwargs.get("name") or unique_name.generate(layer_type)

    @property
    def main_program(self) -> Program:
        return default_main_program()

    @property
    def startup_program(self) -> Program:
        return default_startup_program()

    @staticmethod
    def get_default_dtype() -> str:
        return get_default_dtype()

    def append_op(
        self,
        type: str,
        inputs: Slots = None,
        outputs: Slots = None,
        attrs: Slots = None,
        stop_gradient: bool = False,
    ) -> Any:
        """Record the op in static mode, and run it in dygraph."""
        if state.static:
            return self.main_program.current_block().append_op(type, inputs, outputs, attrs)
        with torch.set_grad_enabled(torch.is_grad_enabled() and not stop_gradient):
            run_into(type, inputs or {}, outputs or {}, attrs or {})
        return None

    def multiple_input(self, input_param_name: str = "input") -> list[Any]:
        return as_list(self.kwargs.get(input_param_name))

    def input(self, input_param_name: str = "input") -> Any:
        inputs = self.multiple_input(input_param_name)
        if len(inputs) != 1:
            raise ValueError(f"{self.layer_type} takes one {input_param_name}, not {len(inputs)}.")
        return inputs[0]

    def input_dtype(self, input_param_name: str = "input") -> VarType | None:
        dtypes = {x.dtype for x in self.multiple_input(input_param_name)}
        if len(dtypes) > 1:
            raise ValueError(f"The inputs of {self.layer_type} must have one dtype, not {sorted(dtypes)}.")
        return next(iter(dtypes), None)

    @property
    def param_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("param_attr"))

    @property
    def bias_attr(self) -> Any:
        return ParamAttr._to_attr(self.kwargs.get("bias_attr"))

    def multiple_param_attr(self, length: int) -> list[Any]:
        attrs = as_list(self.param_attr)
        if len(attrs) not in (1, length):
            raise ValueError(f"{self.layer_type} needs 1 or {length} param_attrs, not {len(attrs)}.")
        return attrs if len(attrs) == length else [deepcopy(attrs[0]) for _ in range(length)]

    def iter_inputs_and_params(self, input_param_name: str = "input") -> Iterator[tuple[Any, Any]]:
        inputs = self.multiple_input(input_param_name)
        return zip(inputs, self.multiple_param_attr(len(inputs)))

    def create_parameter(
        self,
        attr: Any,
        shape: Any,
        dtype: Any = None,
        is_bias: bool = False,
        default_initializer: Any = None,
        stop_gradient: bool = False,
    ) -> Any:
        parameter = make_parameter(self.name, attr, shape, dtype, is_bias, default_initializer, False)
        if parameter is not None and stop_gradient:
            parameter.stop_gradient = True
        return parameter

    def get_parameter(self, name: str) -> Any:
        parameter = self.main_program.global_block().var(name)
        if not isinstance(parameter, StaticParameter):
            raise ValueError(f"The variable {name!r} is not a parameter.")
        return parameter

    def create_variable_for_type_inference(
        self, dtype: Any, stop_gradient: bool = False, shape: Any = None
    ) -> Tensor:
        """A place for an op's result."""
        name = unique_name.generate(f"{self.name}.tmp")
        return self.create_variable(name=name, dtype=dtype, shape=shape, stop_gradient=stop_gradient)

    def create_variable(self, **fields: Any) -> Tensor:
        if state.static:
            return self.main_program.current_block().create_var(**fields)
        tensor = wrap(torch.empty(0, dtype=torch_dtype(fields.get("dtype"))))
        tensor._name = fields.get("name")
        return tensor

    def create_global_variable(self, persistable: bool = False, **fields: Any) -> Tensor:
        if state.static:
            return self.main_program.global_block().create_var(persistable=persistable, **fields)
        tensor = ops.fill_constant(shape=fields.get("shape") or [0], dtype=as_dtype(fields.get("dtype")))
        tensor._name, tensor.persistable = fields.get("name"), persistable
        return tensor

    def create_or_get_global_variable(self, name: str, **fields: Any) -> tuple[Tensor, bool]:
        """The variable, and whether it is new."""
        block = self.main_program.global_block()
        if block.has_var(name):
            return block.var(name), False
        return self.create_global_variable(name=name, **fields), True

    def set_variable_initializer(self, var: Any, initializer: Any) -> None:
        if not var._is_variable:
            initializer(var, None)
            return
        fields = {"name": var.name, "type": var.type, "dtype": var.dtype, "shape": var.shape}
        self.startup_program.global_block().create_var(persistable=True, initializer=initializer, **fields)

    def append_bias_op(self, input_var: Tensor, dim_start: int = 1, dim_end: int | None = None) -> Tensor:
        """Add a new bias over the axes from `dim_start` to `dim_end`, unless `bias_attr` is False."""
        shape = input_var.shape[dim_start:dim_end]
        bias = self.create_parameter(self.bias_attr, shape, input_var.dtype, is_bias=True)
        if bias is None:
            return input_var
        return self._one_result("elementwise_add", {"X": input_var, "Y": bias}, {"axis": dim_start})

    def append_activation(self, input_var: Tensor) -> Tensor:
        """Apply the op that `act` names, if any."""
        act = self.kwargs.get("act")
        if act is None:
            return input_var
        if not isinstance(act, str):
            raise TypeError(f"act must be an op's name, not {act!r}.")
        return self._one_result(act, {"X": input_var}, {})

    def _one_result(self, type: str, inputs: dict[str, Tensor], attrs: dict[str, Any]) -> Tensor:
        out = self.create_variable_for_type_inference(inputs["X"].dtype)
        self.append_op(type, inputs, {"Out": out}, attrs)
        return out


class LayerObjectHelper(LayerHelper):
    """A Layer's `_helper`. Its methods take as arguments what LayerHelper's take from the constructor."""

    def __init__(self, name: str) -> None:
        super().__init__(name, name=name)

    def append_activation(self, input_var: Tensor, act: str | None = None, use_cudnn: Any = None) -> Tensor:
        return LayerHelper(self.name, name=self.name, act=act).append_activation(input_var)

    def append_bias_op(
        self, input_var: Tensor, dim_start: int = 1, dim_end: int | None = None, bias_attr: Any = None
    ) -> Tensor:
        helper = LayerHelper(self.name, name=self.name, bias_attr=bias_attr)
        return helper.append_bias_op(input_var, dim_start, dim_end)

    @staticmethod
    def to_variable(value: object, name: str | None = None) -> Tensor:
        return value if isinstance(value, Tensor) else Tensor(value, name=name)

    def input_dtype(self, inputs_in: Any) -> Any:  # type: ignore[override]
        return LayerHelper(self.name, name=self.name, input=inputs_in).input_dtype()
