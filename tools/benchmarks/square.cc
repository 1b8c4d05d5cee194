// A custom op for the benchmark, built on each side against its own header.
#include "paddle/extension.h"

std::vector<paddle::Tensor> Product(const paddle::Tensor& x, const paddle::Tensor& y, float factor) {
  auto out = paddle::empty_like(x);
  const float *a = x.data<float>(), *b = y.data<float>();
  float* result = out.data<float>();
  for (int64_t i = 0, count = x.numel(); i < count; ++i) result[i] = factor * a[i] * b[i];
  return {out};
}

std::vector<paddle::Tensor> Square(const paddle::Tensor& x) { return Product(x, x, 1); }

std::vector<paddle::Tensor> SquareGrad(const paddle::Tensor& x, const paddle::Tensor& grad) {
  return Product(x, grad, 2);
}

PD_BUILD_OP(benchmark_square).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Square));
PD_BUILD_GRAD_OP(benchmark_square)
    .Inputs({"X", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .SetKernelFn(PD_KERNEL(SquareGrad));
