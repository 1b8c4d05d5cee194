"""The fully connected, embedding and elementwise layers of 1.x dygraph."""

from collections.abc import Sequence
from typing import Any

from .... import nn
from ...._core.checks import check_choice, check_type
from ...._core.state import state
from ...._core.tensor import Tensor
from ...._ops import ops
from ....nn import Flatten, Layer
from ....nn.initializer import Constant
from ....nn.named_activation import activate
from ...layers._families import FLOATS, INDICES, expect
from ...legacy import legacy

__all__ = ["BilinearTensorProduct", "Dropout", "Embedding", "Flatten", "Linear", "PRelu"]


class Linear(Layer):
    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._act = act
        self.weight = self.create_parameter([input_dim, output_dim], param_attr, dtype)
        self.bias = self.create_parameter([output_dim], bias_attr, dtype, is_bias=True)

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        expect(FLOATS, input=input)
        return activate(nn.functional.linear(input, self.weight, self.bias), self._act)


class BilinearTensorProduct(Layer):
    def __init__(
        self,
        input1_dim: int,
        input2_dim: int,
        output_dim: int,
        name: str | None = None,
        act: str | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._act, self._param_attr, self._bias_attr, self._name = act, param_attr, bias_attr, name
        self._input1_dim, self._input2_dim, self._output_dim = input1_dim, input2_dim, output_dim
        self.weight = self.create_parameter([output_dim, input1_dim, input2_dim], param_attr, dtype)
        self.bias = self.create_parameter([1, output_dim], bias_attr, dtype, is_bias=True)

    @legacy
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        expect(FLOATS, x=x, y=y)
        return activate(ops.bilinear_tensor_product(x, y, self.weight, self.bias), self._act)


class Embedding(Layer):
    def __init__(
        self,
        size: Sequence[int],
        is_sparse: bool = False,
        is_distributed: bool = False,
        padding_idx: int | None = None,
        param_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        if is_distributed:
            raise NotImplementedError("is_distributed needs a parameter server, which is not supported.")
        self._size, self._is_sparse, self._param_attr = size, is_sparse, param_attr
        self._is_distributed = self._remote_prefetch = False
        self._padding_idx = -1 if padding_idx is None else padding_idx + size[0] * (padding_idx < 0)
        self.weight = self.create_parameter(size, param_attr, dtype)

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        expect(INDICES, input=input)
        return ops.lookup_table_v2(
            self.weight, input, padding_idx=self._padding_idx, is_sparse=self._is_sparse
        )


class PRelu(Layer):
    """`mode` says what shares a slope: "all" elements, each "channel", or each "element" of a sample."""

    def __init__(
        self,
        mode: str,
        channel: int | None = None,
        input_shape: Sequence[int] | None = None,
        param_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__("prelu", dtype)
        check_choice(mode, "mode", ("all", "channel", "element"))
        shape = [1]
        if mode == "channel":
            assert channel is not None, "The mode 'channel' needs channel."
            shape = [1, channel, 1, 1]
        elif mode == "element":
            assert input_shape is not None, "The mode 'element' needs input_shape."
            shape = [1, *input_shape[1:]]
        self._mode, self._alpha_shape, self._param_attr = mode, shape, param_attr
        self.weight = self.create_parameter(shape, param_attr, "float32", False, Constant(1.0))

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        expect(FLOATS, input=input)
        return ops.prelu(input, self.weight, mode=self._mode)


class Dropout(Layer):
    """`is_test` counts only in a static program. In dygraph, `train` and `eval` decide."""

    def __init__(
        self,
        p: float = 0.5,
        seed: int | None = None,
        dropout_implementation: str = "downgrade_in_infer",
        is_test: bool = False,
    ) -> None:
        super().__init__()
        assert isinstance(p, float | int) and 0 <= p <= 1, f"p must be a number from 0 to 1, not {p!r}."
        assert seed is None or isinstance(seed, int), f"seed must be None or an integer, not {seed!r}."
        modes = "downgrade_in_infer", "upscale_in_train"
        assert dropout_implementation in modes, f"dropout_implementation must be one of {modes}."
        self._dropout_prob, self._seed, self._is_test = p, seed, is_test
        self._dropout_implementation = dropout_implementation

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        check_type(input, "input", Tensor)
        if self._dropout_prob == 0:
            return input
        return ops.dropout(
            input,
            dropout_prob=self._dropout_prob,
            is_test=not self.training or (state.static and self._is_test),
            fix_seed=self._seed is not None,
            seed=self._seed or 0,
            dropout_implementation=self._dropout_implementation,
        )[0]
