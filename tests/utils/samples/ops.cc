#include "paddle/extension.h"

using paddle::Tensor;
using Tensors = std::vector<Tensor>;

Tensors Cube(const Tensor& x, float factor) {
  PD_CHECK(factor != 0, "factor is ", factor);
  Tensor out = paddle::empty_like(x);
  PD_DISPATCH_FLOATING_TYPES(x.type(), "Cube", [&] {
    for (int64_t i = 0; i < x.numel(); ++i) out.data<data_t>()[i] = factor * std::pow(x.data<data_t>()[i], 3);
  });
  return {out};
}
Tensors CubeGrad(const Tensor& x, const Tensor& grad, float factor) { return {3 * factor * x * x * grad}; }
Tensors CubeGradGrad(const Tensor& x, const Tensor& grad, const Tensor& seed, float factor) {
  return {6 * factor * x * grad * seed, 3 * factor * x * x * seed};
}
PD_BUILD_OP(cube).Inputs({"X"}).Outputs({"Out"}).Attrs({"factor: float"}).SetKernelFn(PD_KERNEL(Cube));
PD_BUILD_GRAD_OP(cube)
    .Inputs({"X", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .Attrs({"factor: float"})
    .SetKernelFn(PD_KERNEL(CubeGrad));
PD_BUILD_DOUBLE_GRAD_OP(cube)
    .Inputs({"X", paddle::Grad("Out"), paddle::Grad(paddle::Grad("X"))})
    .Outputs({paddle::Grad("X"), paddle::Grad(paddle::Grad("Out"))})
    .Attrs({"factor: float"})
    .SetKernelFn(PD_KERNEL(CubeGradGrad));

// Adds the parts to the total, and counts them. It is written as ops were for Paddle 2.1.
Tensors Tally(Tensor& total, const paddle::optional<Tensors>& parts) {
  for (const Tensor& part : parts.value_or(Tensors{})) total = total + part;
  Tensor count(paddle::PlaceType::kCPU, {1});
  count.mutable_data<int>()[0] = parts ? parts->size() : 0;
  return {count};
}
std::vector<std::vector<int64_t>> TallyShapes() { return {{1}}; }
std::vector<paddle::DataType> TallyTypes() { return {paddle::DataType::INT32}; }
PD_BUILD_OP(tally)
    .Inputs({"Total", paddle::Optional(paddle::Vec("Parts"))})
    .Outputs({"Out", "Count"})
    .SetInplaceMap({{"Total", "Out"}})
    .SetKernelFn(PD_KERNEL(Tally))
    .SetInferShapeFn(PD_INFER_SHAPE(TallyShapes))
    .SetInferDtypeFn(PD_INFER_DTYPE(TallyTypes));

// Gives its input back, and one new tensor twice. Only the second input has a gradient, which reads a result.
Tensors Echo(const Tensor& x, const Tensor& y) {
  Tensor grown = paddle::exp(y);
  return {x, grown, grown};
}
Tensors EchoGrad(const Tensor& second, const Tensor& grown, const Tensor& first) { return {grown * (first + 10 * second)}; }
PD_BUILD_OP(echo).Inputs({"X", "Y"}).Outputs({"Same", "First", "Second"}).SetKernelFn(PD_KERNEL(Echo));
PD_BUILD_GRAD_OP(echo)
    .Inputs({paddle::Grad("Second"), "First", paddle::Grad("First")})
    .Outputs({paddle::Grad("Y")})
    .SetKernelFn(PD_KERNEL(EchoGrad));

// Its result is a view of its input.
Tensors Head(const Tensor& x) { return {x.slice(0, 1)}; }
Tensors HeadGrad(const Tensor& x, const Tensor& grad) { return {paddle::concat({grad, 0 * x.slice(1, x.shape()[0])})}; }
PD_BUILD_OP(head).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Head));
PD_BUILD_GRAD_OP(head).Inputs({"X", paddle::Grad("Out")}).Outputs({paddle::Grad("X")}).SetKernelFn(PD_KERNEL(HeadGrad));
