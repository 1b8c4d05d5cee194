// A custom op for the GPU check: max(x, 0) * slope, in every floating type, on the tensor's stream.
#include "paddle/extension.h"

template <typename T>
__global__ void Gate(const T* x, const T* values, T* out, float slope, int64_t count) {
  int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < count) out[i] = x[i] > static_cast<T>(0.) ? values[i] * static_cast<T>(slope) : static_cast<T>(0.);
}

std::vector<paddle::Tensor> RampGrad(const paddle::Tensor& x, const paddle::Tensor& grad, float slope) {
  PD_CHECK(x.is_gpu(), "x is on ", x.place());
  auto out = paddle::empty_like(x);
  PD_DISPATCH_FLOATING_AND_HALF_TYPES(x.type(), "Ramp", ([&] {
    Gate<<<(x.numel() + 255) / 256, 256, 0, x.stream()>>>(x.data<data_t>(), grad.data<data_t>(), out.data<data_t>(), slope, x.numel());
  }));
  return {out};
}

std::vector<paddle::Tensor> Ramp(const paddle::Tensor& x, float slope) { return RampGrad(x, x, slope); }

PD_BUILD_OP(checked_ramp).Inputs({"X"}).Outputs({"Out"}).Attrs({"slope: float"}).SetKernelFn(PD_KERNEL(Ramp));
PD_BUILD_GRAD_OP(checked_ramp)
    .Inputs({"X", paddle::Grad("Out")})
    .Outputs({paddle::Grad("X")})
    .Attrs({"slope: float"})
    .SetKernelFn(PD_KERNEL(RampGrad));
