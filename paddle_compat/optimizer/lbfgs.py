"""L-BFGS, which evaluates the loss several times in each step."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from .. import _torch_private as private
from .._core.state import state
from .._core.tensor import Tensor, wrap
from ..nn.clip import ClipGradBase
from .base import Optimizer, gradients_of

__all__ = ["LBFGS"]


def _converted(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_converted(item, kind, convert) for item in value]
    return convert(value) if isinstance(value, kind) else value


class LBFGS(Optimizer):
    """`step` takes a closure that clears the gradients, computes the loss, calls `backward` and returns the loss."""

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-07,
        tolerance_change: float = 1e-09,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(1.0, parameters, weight_decay, grad_clip, name)  # As in Paddle, `step` uses neither.
        self.learning_rate, self.max_iter = learning_rate, max_iter
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        self.state: dict[str, Any] = {}

    def state_dict(self) -> dict[str, Any]:
        return {"state": {key: _converted(value, torch.Tensor, wrap) for key, value in self.state.items()}}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.state = {key: _converted(x, Tensor, lambda t: t._t) for key, x in state_dict["state"].items()}

    def minimize(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("LBFGS has no minimize. Call step with a closure.")

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, torch.Tensor]:
        with torch.enable_grad():
            loss = closure()
        self.state["func_evals"] = self.state.get("func_evals", 0) + 1
        grads = {id(p): g._t.to_dense() for p, g in gradients_of(self._parameters())}
        parts = [grads[id(p)] if id(p) in grads else torch.zeros_like(p._t) for p in self._parameters()]
        return loss, torch.cat([part.reshape(-1) for part in parts])

    def _place(self, start: torch.Tensor, length: Any, direction: torch.Tensor) -> None:
        values = [p._t.data for p in self._parameters()]
        for value, part in zip(values, (start + length * direction).split([x.numel() for x in values])):
            value.copy_(part.reshape(value.shape))

    def _direction(self, grad: torch.Tensor) -> torch.Tensor:
        """Take in the last step, then apply the estimate of the inverse Hessian by the two-loop recursion."""
        kept = self.state
        if "d" not in kept:
            kept.update(old_yk=[], old_sk=[], ro=[], H_diag=1.0)
            return -grad
        change, step = grad - kept["prev_flat_grad"], kept["d"] * kept["alpha"]
        if (curvature := change.dot(step)) > 1e-10:
            for key, item in (("old_yk", change), ("old_sk", step), ("ro", 1 / curvature)):
                kept[key] = [*kept[key], item][-self.history_size :]
            kept["H_diag"] = curvature / change.dot(change)
        history, direction, weights = list(zip(kept["old_yk"], kept["old_sk"], kept["ro"])), -grad, []
        for y, s, rho in reversed(history):
            weights.append(s.dot(direction) * rho)
            direction = direction - weights[-1] * y
        direction = direction * kept["H_diag"]
        for (y, s, rho), weight in zip(history, reversed(weights)):
            direction = direction + (weight - y.dot(direction) * rho) * s
        return direction

    @torch.no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Up to `max_iter` iterations. Returns the loss from before them."""
        assert not state.static, "LBFGS works in dygraph mode only."
        if self.line_search_fn not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', not {self.line_search_fn!r}.")

        def at(start: torch.Tensor, length: Any, direction: torch.Tensor) -> tuple[float, torch.Tensor]:
            self._place(start, length, direction)
            loss, grad = self._evaluate(closure)
            return float(loss), grad

        kept = self.state
        first_loss, grad = self._evaluate(closure)
        loss, last_evaluation = float(first_loss), kept["func_evals"] - 1 + self.max_eval
        for left in reversed(range(self.max_iter)):
            if grad.abs().max() <= self.tolerance_grad:
                break
            direction = self._direction(grad)
            length = self.learning_rate * (1.0 if "d" in kept else min(1.0, 1 / grad.abs().sum().item()))
            kept.update(d=direction, alpha=length, prev_flat_grad=grad, prev_loss=loss)
            kept["n_iter"] = kept.get("n_iter", 0) + 1
            if (slope := grad.dot(direction)) > -self.tolerance_change:
                break
            start = torch.cat([p._t.reshape(-1) for p in self._parameters()])
            if self.line_search_fn:
                loss, grad, kept["alpha"], _ = private.strong_wolfe(
                    at, start, length, direction, loss, grad, slope
                )
            if self.line_search_fn or not left:
                self._place(start, kept["alpha"], direction)
            else:
                loss, grad = at(start, length, direction)
            moved = min((direction * kept["alpha"]).abs().max().item(), abs(loss - kept["prev_loss"]))
            if moved <= self.tolerance_change or kept["func_evals"] >= last_evaluation:
                break
        return first_loss
