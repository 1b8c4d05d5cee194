"""The layers as 1.5 and 1.6 had them: a leading `name_scope`, and weights sized at the first call.

Each is its successor underneath. A successor that is given a name scope becomes the class of this module.
"""

import copy
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ...._core.state import state
from ...._core.tensor import Tensor
from ...._graph.program import default_main_program
from ...._ops import ops
from ....nn import Layer
from ....nn.functional.conv import window_attrs
from ....nn.named_activation import activate
from ....nn.parameters import ParamAttr
from ....static.nn.convolution import _kernel_for
from ...legacy import legacy
from . import cells, convolution, dense, losses, normalization


def _other_name(name: str) -> Any:
    return property(lambda layer: getattr(layer, name), lambda layer, value: setattr(layer, name, value))


class NameScoped(Layer):
    """Comes between a successor and Layer, so that the successor's constructor can run as late as the first call."""

    _dtype: Any

    def __init__(self, name_scope: str | None = None, dtype: Any = None) -> None:
        self._dtype = dtype or self._dtype

    def _begin(self, name_scope: str, *args: Any, **options: Any) -> None:
        """Takes the arguments that followed the name scope."""
        Layer.__init__(self, f"{name_scope}/{type(self).__name__}", "float32")
        self._arguments, default_main_program()._has_name_scopes = (args, options), True
        if not self._unbuilt:
            self._construct(*args, **options)

    def _construct(self, *args: Any, **options: Any) -> None:
        raise NotImplementedError

    def _build_with(self, *sizes: Any) -> None:
        args, options = self._arguments
        self._construct(*sizes, *args, **options)

    def create_parameter(self, shape: Sequence[int], attr: Any = None, *args: Any, **options: Any) -> Any:
        """A given name was only unique within its layer."""
        attr = copy.copy(ParamAttr._to_attr(attr))
        if attr and attr.name:
            attr.name = f"{self._full_name}.{attr.name}"
        return super().create_parameter(shape, attr, *args, **options)


class FC(NameScoped):
    """`fluid.layers.fc` as a layer. Each input of a list has its own weight."""

    _w, _b = _other_name("_w0"), _other_name("bias")

    def __init__(
        self,
        name_scope: str,
        size: int,
        num_flatten_dims: int = 1,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        is_test: bool = False,
        dtype: Any = "float32",
    ) -> None:
        self._begin(name_scope)
        self._size, self._num_flatten_dims, self._act, self._dtype = size, num_flatten_dims, act, dtype
        self._param_attr, self._bias_attr = param_attr, bias_attr

    def _build_once(self, input: Tensor | Sequence[Tensor]) -> None:
        inputs = [input] if isinstance(input, Tensor) else input
        attrs = self._param_attr if isinstance(self._param_attr, list | tuple) else [self._param_attr]
        if len(attrs) not in (1, len(inputs)):
            raise ValueError(f"FC needs 1 or {len(inputs)} weight attributes, not {len(attrs)}.")
        for i, item in enumerate(inputs):
            shape = [math.prod(item.shape[self._num_flatten_dims :]), self._size]
            if f"_w{i}" not in self._parameters:  # The program may have shared another layer's.
                self.add_parameter(f"_w{i}", self.create_parameter(shape, attrs[i % len(attrs)], self._dtype))
        self.bias = self.create_parameter([self._size], self._bias_attr, self._dtype, is_bias=True)

    def _weights(self) -> list[Tensor]:
        return [weight for name, weight in self._parameters.items() if name != "bias"]

    @property
    def weight(self) -> Any:
        return self._w0 if len(weights := self._weights()) < 2 else weights

    @weight.setter
    def weight(self, value: Tensor) -> None:
        self._w0 = value

    @legacy
    def forward(self, input: Tensor | Sequence[Tensor]) -> Tensor:
        pairs = zip(input if isinstance(input, Sequence) else [input], self._weights(), strict=True)
        products = [ops.mul(x, weight, x_num_col_dims=self._num_flatten_dims) for x, weight in pairs]
        out = products[0] if len(products) == 1 else ops.sum(products)
        return activate(out if self.bias is None else ops.elementwise_add(out, self.bias), self._act)


class _SizedByChannels(NameScoped):
    _filter_param = _img_filter = _scale = _other_name("weight")
    _bias_param = _bias = _other_name("bias")

    def _build_once(self, input: Tensor) -> None:
        self._build_with(input.shape[1])


class _Transposed(_SizedByChannels):
    _rank: int

    def _build_once(self, input: Tensor) -> None:
        args, given = self._arguments
        order = """num_filters output_size filter_size padding stride dilation groups param_attr bias_attr
            use_cudnn act name"""
        options = dict(zip(order.split(), args)) | given
        options.pop("name", None)
        output_size = options.pop("output_size", None)
        if options.get("filter_size") is None:
            window = options.get("stride", 1), options.get("padding", 0), options.get("dilation", 1)
            attrs = window_attrs(self._rank, *window, 1, "NCHW" if self._rank == 2 else "NCDHW")
            options["filter_size"] = _kernel_for(input, output_size, attrs)
        self._construct(input.shape[1], **options)
        self._output_size = output_size if self._rank == 2 else None


class Conv2D(convolution.Conv2D, _SizedByChannels):
    pass


class Conv3D(convolution.Conv3D, _SizedByChannels):
    pass


class Conv2DTranspose(convolution.Conv2DTranspose, _Transposed):
    pass


class Conv3DTranspose(convolution.Conv3DTranspose, _Transposed):
    pass


class GroupNorm(normalization.GroupNorm, _SizedByChannels):
    pass


class Pool2D(convolution.Pool2D, NameScoped):
    def _begin(self, name_scope: str, *args: Any, dtype: Any = None, **options: Any) -> None:
        super()._begin(name_scope, *args[:8], **options)


class BatchNorm(normalization.BatchNorm, NameScoped):
    _scale, _bias = _other_name("weight"), _other_name("bias")

    def _begin(self, name_scope: str, *args: Any, fuse_with_relu: bool = False, **options: Any) -> None:
        super()._begin(name_scope, *args[:13], *args[14:], **options)

    def forward(self, input: Tensor) -> Tensor:
        """The mode was the thread's, set by the last `train` or `eval` of any layer."""
        self.training = not self._is_test and (state.static or state.training)
        return super().forward(input)


class LayerNorm(normalization.LayerNorm, NameScoped):
    _scale_w, _bias_w = _other_name("weight"), _other_name("bias")

    def _build_once(self, input: Tensor) -> None:
        args, given = self._arguments
        options = (
            dict(zip("scale shift begin_norm_axis epsilon param_attr bias_attr act".split(), args)) | given
        )
        self._begin_norm_axis = options.pop("begin_norm_axis", 1)
        self._construct(list(input.shape[self._begin_norm_axis :]), dtype=input.dtype, **options)


class SpectralNorm(normalization.SpectralNorm, NameScoped):
    u, v = _other_name("weight_u"), _other_name("weight_v")

    def _begin(self, name_scope: str, *args: Any, name: str | None = None, **options: Any) -> None:
        super()._begin(name_scope, *args[:3], **options)

    def _build_once(self, weight: Tensor) -> None:
        self._build_with(weight.shape)


class Embedding(dense.Embedding, NameScoped):
    """The row replaces the ids' last axis of size 1."""

    _w = _other_name("weight")

    @legacy
    def forward(self, input: Tensor) -> Tensor:
        return ops.lookup_table(self.weight, input, padding_idx=self._padding_idx, is_sparse=self._is_sparse)


class GRUUnit(cells.GRUUnit, NameScoped):
    _weight, _bias = _other_name("weight"), _other_name("bias")


class NCE(losses.NCE, NameScoped):
    _w, _b = _other_name("weight"), _other_name("bias")

    def _build_once(self, input: Tensor, *_: Any, **__: Any) -> None:
        args, options = self._arguments
        if args:
            self._construct(args[0], input.shape[1], *args[1:], dtype=input.dtype, **options)
        else:
            self._construct(dim=input.shape[1], dtype=input.dtype, **options)


class PRelu(dense.PRelu, NameScoped):
    _alpha = _other_name("weight")

    def _build_once(self, input: Tensor) -> None:
        args, given = self._arguments
        options = dict(zip(("mode", "param_attr"), args)) | given
        self._construct(channel=input.shape[1], input_shape=input.shape, **options)


class BilinearTensorProduct(dense.BilinearTensorProduct, NameScoped):
    _w, _bias_param = _other_name("weight"), _other_name("bias")

    def _build_once(self, x: Tensor, y: Tensor) -> None:
        args, given = self._arguments
        options = {"output_dim" if name == "size" else name: value for name, value in given.items()}
        self._construct(x.shape[1], y.shape[1], *args, dtype=x.dtype, **options)


class TreeConv(convolution.TreeConv, NameScoped):
    W, _bias_param = _other_name("weight"), _other_name("bias")

    def _build_once(self, nodes_vector: Tensor, edge_set: Tensor) -> None:
        self._build_with(nodes_vector.shape[2])


def _has_name_scope(kind: type, args: Sequence[Any], options: dict[str, Any]) -> bool:
    if "name_scope" in options:
        return True
    names = sum(isinstance(arg, str) for arg in args[:2]) + ("mode" in options)
    return names == 2 if kind is PRelu else bool(args) and isinstance(args[0], str)


def _take_name_scopes(kind: Any) -> None:
    successor = kind.__bases__[0]
    construct: Callable[..., None] = successor.__init__

    @functools.wraps(construct)
    def __init__(self: Any, *args: Any, **options: Any) -> None:
        if not _has_name_scope(kind, args, options):
            return construct(self, *args, **options)
        if not isinstance(self, kind):
            own = type(self)
            mixed = (
                kind if own is successor else type(own.__name__, (own, kind), {"__module__": own.__module__})
            )
            object.__setattr__(self, "__class__", mixed)
        self._begin(*args, **options)

    successor.__init__, kind._construct = __init__, construct


for _kind in (
    *(Conv2D, Conv3D, Conv2DTranspose, Conv3DTranspose, Pool2D, TreeConv),
    *(BatchNorm, GroupNorm, LayerNorm, SpectralNorm),
    *(BilinearTensorProduct, Embedding, GRUUnit, NCE, PRelu),
):
    _take_name_scopes(_kind)
