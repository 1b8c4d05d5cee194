"""A model as the module that `torch.export` traces."""

from collections.abc import Callable, Mapping, Sequence
from operator import getitem
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx import GraphModule, Node, map_arg, traceback
from torch.fx.experimental.symbolic_shapes import is_concrete_int

from ..._core.dispatch import as_slots, with_one_axis
from ..._core.lod import carry_lod, flattened, lod_of
from ..._formats.models import Model
from ..._fx.effects import copied
from ..._fx.module import body_of, inputs_of
from ..._fx.nodes import Call, attrs_of, call_at, op_at, op_type, overwrites
from ..._fx.standalone import add_value
from ..checking import ConversionError, first_line
from ..graphs import lower_for_tracing
from ..samples import LENGTHS, feeds_of
from . import basic, detection, recurrent, sequences, steps, windows  # noqa: F401  (They enter their forms.)
from .control_flow import Value, either, while_loop
from .forms import FORMS, Unconvertible, for_onnx, is_fixed, lengths_of, same_rows, under
from .symbolic import SymbolicCalls, with_usual_sizes, with_valid_inputs

Env = dict[Node, Any]

#: The key in a traced node's `meta["custom"]` of the Paddle op that it came from.
SOURCE = "paddle_op"
#: Inputs that are statistics or settings, and not weights.
_NOT_WEIGHTS = frozenset("Mean Variance InScale Scales ZeroPoint".split())
#: Ops that write their statistics back, unchanged, in test mode.
_MEASURING = ("batch_norm", "sync_batch_norm", "fake_", "moving_average_abs_max", "quantize_", "dequantize_")
_SAME_TRUTH = ("assign", "cast", "reshape2", "squeeze2", "unsqueeze2")
_CHOOSING = ("conditional_block", "select_input")


def refusal(what: str, why: str) -> ConversionError:
    return ConversionError(
        f"{what} can't be converted to {'ONNX' if for_onnx.get() else 'a .pt2'}: {why}.\n"
        "Nothing was written. Try --to torch, which writes Python, or export the model without that part."
    )


class Findings:
    """What a trace shows. torch undoes changes to a module's own attributes."""

    output_names: list[str]
    #: The first op that made a free size of an input a fixed one.
    fixed_by = ""


class Traced(nn.Module):
    """It takes the feeds, each with its lengths if it has LoD, and gives the results and then their lengths."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        ops = model.program._all_ops()
        changed = {name for op in ops if not op.type.startswith(_MEASURING) for name in op.output_arg_names}
        self.feeds, self.fetches, self.findings = feeds_of(model), model.fetches, Findings()
        self.state = [name for name in model.values if name in changed]
        # In a list, so that they don't become submodules.
        self.graphs = [lower_for_tracing(model, [*model.fetches, *self.state])]
        fixed = changed | {name for op in ops for slot in _NOT_WEIGHTS for name in op.input(slot)}
        self.keys: dict[str, str] = {}
        #: Whole numbers, which may be indices or conditions. The tracer follows those that it sees being made.
        self.numbers: dict[str, tuple[object, torch.dtype]] = {}
        for name, value in model.values.items():
            value = value.detach().cpu()
            if value.numel() == 1 and not value.is_floating_point() and name not in changed:
                self.numbers[name] = value.tolist(), value.dtype
                continue
            is_weight = value.is_floating_point() and name not in fixed
            self.keys[name] = add_value(self, name, nn.Parameter(value) if is_weight else value.clone())

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        rest, weights = iter(inputs), {name: getattr(self, key) for name, key in self.keys.items()}
        weights |= {name: torch.tensor(value, dtype=dtype) for name, (value, dtype) in self.numbers.items()}
        feeds = [under(next(rest), next(rest)) if feed.has_lod else next(rest) for feed in self.feeds]
        free = [size for x in inputs for size in x.shape if not is_fixed(size)]

        def after(type: str) -> None:
            if not self.findings.fixed_by and any(map(is_concrete_int, free)):
                self.findings.fixed_by = type

        with SymbolicCalls(), traceback.preserve_node_meta():
            values: list[Any] = _Run(self.graphs[0], weights, after)(feeds)
            results, changed = values[: len(self.fetches)], values[len(self.fetches) :]
            read = {node.meta["name"] for node in inputs_of(self.graphs[0]) if node.users}
            for name, value in zip(self.state, changed):
                if name in read and for_onnx.get():
                    raise refusal("This model", f"it keeps {name!r} from one run to the next")
                if name in read:
                    weights[name].copy_(value)
            with_lod = [(name, x) for name, x in zip(self.fetches, results) if lod_of(x)]
            self.findings.output_names = self.fetches + [name + LENGTHS for name, _ in with_lod]
            results += [lengths_of(x) for _, x in with_lod]
        return results[0] if len(results) == 1 else tuple(results)


def _root(condition: Node) -> tuple[Node, bool]:
    """The value that a condition comes from, and whether it is the opposite of that."""
    is_opposite = False
    while (type := op_type(condition)) in (*_SAME_TRUTH, "logical_not"):
        source = condition.all_input_nodes[0]
        if type == "cast" and source.meta["var"].dtype.name != "BOOL":
            break
        condition, is_opposite = source, is_opposite != (type == "logical_not")
    return condition, is_opposite


def _condition(node: Node) -> Node | None:
    """That of a branch, or of a choice between two values."""
    if op_type(node) == "conditional_block" and attrs_of(node)["is_scalar_condition"]:
        return node.args[1][0]  # type: ignore[index, return-value]
    if op_type(node) == "select_input" and len(node.args[0]) == 2:  # type: ignore[arg-type]
        return node.args[1]  # type: ignore[return-value]
    return None


def _statement(first: Node, root: Node) -> list[Node]:
    """The nodes of one `if`: Paddle writes a block for each side, and then choices between their results."""
    nodes: list[Node] = []
    end, node = 0, first
    while True:
        condition = _condition(node)
        is_part = (condition and _root(condition)[0] is root) or (
            node.target is getitem and len(nodes) == end
        )
        if not (is_part or node.op == "get_attr" or op_type(node) in (*_SAME_TRUTH, "logical_not")):
            return nodes[:end]
        nodes.append(node)
        end, node = len(nodes) if is_part else end, node.next


class _Run:
    """One pass through a lowered graph."""

    def __init__(
        self, module: GraphModule, weights: Mapping[str, Tensor], after: Callable[[str], None]
    ) -> None:
        self.module, self.weights, self.after = module, weights, after

    def __call__(self, values: Sequence[Value]) -> list[Value]:
        inputs = inputs_of(self.module)
        env: Env = dict(zip(inputs, values))
        for node in inputs[len(values) :]:
            env[node] = self.weights.get(node.meta["name"], node.meta.get("unset", type(None))())
        self._run([node for node in self.module.graph.nodes if node.op == "call_function"], env, {})
        return list(map_arg(self.module.graph.output_node().args[0], env.get))  # type: ignore[arg-type]

    def _run(self, nodes: Sequence[Node], env: Env, truths: Mapping[Node, bool]) -> None:
        done: set[Node] = set()
        for node in nodes:
            if node in done or node.op == "get_attr":
                continue
            try:
                if condition := _condition(node):
                    done.update(self._choose(node, condition, env, truths))
                else:
                    env[node] = self._step(node, env)
            except ConversionError:
                raise
            except Exception as error:
                op = op_at(node)
                why = str(error) if isinstance(error, Unconvertible) else _cause(error)
                raise refusal(f"The op {op.type} that gives {op.output_arg_names[0]!r}", why) from error

    def _choose(self, node: Node, condition: Node, env: Env, truths: Mapping[Node, bool]) -> list[Node]:
        """Run a node that depends on a condition. Gives the nodes after it that were run with it."""
        root, is_opposite = _root(condition)
        truth = truths[root] if root in truths else env[root].reshape(()).long().item()
        if is_fixed(truth):
            holds = bool(truth) != is_opposite
            values = [env[x] if x else None for x in node.args[0]]  # type: ignore[union-attr, index]
            if body := body_of(self.module, node):
                values = _Run(body, self.weights, self.after)(values) if holds else values
            env[node] = [values[i] for i in body.meta["outputs"]] if body else values[holds]
            return []
        nodes = _statement(node, root)
        results = [x for x in nodes if x.op != "get_attr" and not set(nodes).issuperset(x.users)]

        def side(truth: bool) -> list[Value]:
            own = dict(env)
            self._run(nodes, own, {**truths, root: truth})
            return [own[x] for x in results]

        env.update(zip(results, either(env[root], side, [x.meta.get("name", "") for x in results])))
        return nodes

    def _step(self, node: Node, env: Env) -> object:
        given: Any = map_arg((node.args, node.kwargs), env.get)
        args, kwargs = given
        if op_type(node) == "while":
            return self._loop(node, *args)
        if not isinstance(node.target, Call):
            return with_usual_sizes(lambda: node.target(*args, **kwargs))  # type: ignore[operator]
        call = call_at(node)
        if call.is_grad or call.entry.impure and call.type not in FORMS:
            raise Unconvertible(
                "it takes a derivative" if call.is_grad else "it has effects outside the model"
            )
        args = [list(x) if isinstance(x, list) else x for x in args]
        if overwrites(node):
            args = [
                copied(x) if slot.name in call.entry.overwritten else x for slot, x in zip(call.inputs, args)
            ]

        def run() -> object:
            attrs = call.entry.attrs | call.keywords | kwargs
            result = FORMS[call.type](*args, **attrs) if call.type in FORMS else NotImplemented
            return call.entry.fn(*args, **call.keywords, **kwargs) if result is NotImplemented else result

        with traceback.annotate({SOURCE: call.type}):
            result = with_usual_sizes(lambda: with_valid_inputs(run))
            result = with_one_axis(result) if call.one_axis else result
        self.after(call.type)
        if not call.entry.own_lod:
            _share_lod(args, as_slots(call.entry, result))
        return result

    def _loop(self, node: Node, values: Sequence[Value], condition: Tensor) -> list[Value]:
        body = body_of(self.module, node)
        assert body is not None
        inputs, outputs, at = inputs_of(body), body.meta["outputs"], body.meta["condition"]
        ends: Any = body.graph.output_node().args[0]
        kept = {outputs[user.args[1]] for user in node.users}
        changing = [
            i for i, end in enumerate(ends) if end is not inputs[i] and (inputs[i].users or i in kept)
        ]
        changing = sorted({*changing, at})

        def merged(own: Sequence[Value]) -> list[Value]:
            new = dict(zip(changing, own))
            return [new.get(i, value) for i, value in enumerate(values)]

        def step(own: Sequence[Value]) -> list[Value]:
            results = _Run(body, self.weights, self.after)(merged(own))
            return [results[i] for i in changing]

        names = [inputs[i].meta["name"] for i in changing]
        last = merged(while_loop(condition, [values[i] for i in changing], step, names, changing.index(at)))
        return [last[i] for i in outputs]


def _share_lod(inputs: Sequence[object], outputs: Sequence[object]) -> None:
    """The usual rule, without making the tracer assume anything about the sizes."""
    if (source := next(filter(lod_of, flattened(inputs)), None)) is not None:
        for out in flattened(outputs):
            if isinstance(out, Tensor) and not lod_of(out) and same_rows(source, out):
                carry_lod(source, out)


def _cause(error: Exception) -> str:
    text = first_line(error)
    if "data-dependent" in text or "numpy" in text.lower() or "DataDependent" in type(error).__name__:
        return "what it does next depends on its inputs' values"
    return text
