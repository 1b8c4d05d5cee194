"""One side of `roundtrip.py`: `write|read FOLDER formats|vision REGEX`. It runs on Paddle too, back to Python 3.7.

A case is a function of `(path, writing)`. It saves or loads under `path`, and returns arrays that must agree.
"""

import contextlib
import functools
import importlib
import os
import re
import signal
import sys
import traceback
from typing import Any

import numpy as np

import paddle

RELEASE = tuple(map(int, paddle.__version__.split(".")[:2]))
IS_REAL = not hasattr(paddle, "register_op")
CASES: Any = {}


class Unavailable(Exception):
    """This release of Paddle can't compute the case itself."""


def case(since: Any = (1, 8), until: Any = (9, 9)) -> Any:
    def enter(function: Any) -> Any:
        if since <= RELEASE <= until:
            CASES[function.__name__] = function
        return function

    return enter


def wave(*shape: int) -> Any:
    return np.sin(np.arange(np.prod(shape)) * 0.7 + 0.3).reshape(shape).astype("float32")


@contextlib.contextmanager
def static_mode() -> Any:
    static = importlib.import_module("paddle.static" if RELEASE >= (2, 0) else "paddle.fluid")
    if RELEASE >= (2, 0):
        paddle.enable_static()
    scope = static.Scope() if hasattr(static, "Scope") else paddle.fluid.Scope()
    programs = static.Program(), static.Program()
    names = paddle.utils.unique_name if RELEASE >= (2, 0) else static.unique_name
    try:
        with static.scope_guard(scope), names.guard(), static.program_guard(*programs):
            yield static, static.Executor(paddle.CPUPlace() if RELEASE >= (2, 0) else static.CPUPlace())
    finally:
        if RELEASE >= (2, 0):
            paddle.disable_static()


def fluid_net(fluid: Any) -> Any:
    layers = fluid.layers
    image = fluid.data("image", [None, 2, 6, 6])
    hidden = layers.batch_norm(layers.conv2d(image, 3, 3, padding=1), act="relu")
    hidden = layers.dropout(layers.pool2d(hidden, 2, "max", 2), 0.25, is_test=True)
    hidden = layers.transpose(layers.reshape(layers.resize_nearest(hidden, [4, 4]), [-1, 3, 16]), [0, 2, 1])
    scores = layers.fc(layers.matmul(hidden, hidden, transpose_x=True) * 0.1, 4, act="softmax")
    return scores, layers.mean(layers.square(scores))


def fluid_export(path: str, writing: bool, **names: Any) -> Any:
    with static_mode() as (_, executor):
        from paddle import fluid

        if writing:
            outputs = list(fluid_net(fluid))
            executor.run(fluid.default_startup_program())
            fluid.io.save_inference_model(path, ["image"], outputs, executor, **names)
            program = fluid.default_main_program().clone(for_test=True)
        else:
            program, _, outputs = fluid.io.load_inference_model(path, executor, **names)
        return executor.run(program, {"image": wave(3, 2, 6, 6)}, outputs)


@case(until=(2, 4))
def fluid_model_folder(path: str, writing: bool) -> Any:
    return fluid_export(path, writing)


@case(until=(2, 4))
def fluid_model_combined(path: str, writing: bool) -> Any:
    return fluid_export(path, writing, model_filename="model", params_filename="params")


@case(until=(2, 4))
def fluid_loop_and_lod(path: str, writing: bool) -> Any:
    with static_mode() as (_, executor):
        from paddle import fluid

        layers, program = fluid.layers, fluid.default_main_program()
        if writing:
            words = fluid.data("words", [None, 1], "int64", lod_level=1)
            steps = layers.dynamic_gru(layers.fc(layers.embedding(words, [7, 4]), 9), 3)
            total, i = layers.sequence_pool(steps, "sum"), layers.fill_constant([1], "int64", 0)
            limit = layers.fill_constant([1], "int64", 3)
            _, total = layers.while_loop(
                lambda i, x: i < limit, lambda i, x: [i + 1, layers.tanh(x) + 1], [i, total]
            )
            outputs = [layers.cond(layers.reduce_sum(total) > 0, lambda: total * 2, lambda: total - 1)]
            executor.run(fluid.default_startup_program())
            fluid.io.save_inference_model(path, ["words"], outputs, executor)
        else:
            program, _, outputs = fluid.io.load_inference_model(path, executor)
        words = fluid.create_lod_tensor(
            np.arange(5).reshape(5, 1).astype("int64"), [[2, 3]], fluid.CPUPlace()
        )
        return executor.run(program, {"words": words}, outputs)


@case(until=(2, 4))
def fluid_static_rnn(path: str, writing: bool) -> Any:
    with static_mode() as (_, executor):
        from paddle import fluid

        layers, program = fluid.layers, fluid.default_main_program()
        if writing:
            x, rnn = fluid.data("x", [4, None, 3]), layers.StaticRNN()
            doubled = x * 2
            with rnn.step():
                step, other = rnn.step_input(x), rnn.step_input(doubled)
                a, b = (rnn.memory(shape=[-1, 2], batch_ref=step, init_value=value) for value in (0.5, -1.0))
                new = layers.fc([step, other, a], 2, act="tanh")
                rnn.update_memory(a, b)
                rnn.update_memory(b, new)
                rnn.output(new, b)
            outputs = rnn()
            executor.run(fluid.default_startup_program())
            fluid.io.save_inference_model(path, ["x"], outputs, executor)
        else:
            program, _, outputs = fluid.io.load_inference_model(path, executor)
        return executor.run(program, {"x": wave(4, 5, 3)}, outputs)


def resumed(path: str, writing: bool, save: Any, load: Any) -> Any:
    """The losses of two steps that follow a checkpoint."""
    with static_mode() as (static, executor):
        x = static.data("x", [None, 4])
        if RELEASE < (2, 0):
            loss = static.layers.mean(static.layers.square(static.layers.fc(x, 3)))
            static.optimizer.Adam(0.1).minimize(loss)
        else:
            loss = paddle.mean(paddle.square(static.nn.fc(x, 3)))
            paddle.optimizer.Adam(0.1).minimize(loss)
        program = static.default_main_program()
        executor.run(static.default_startup_program())
        if writing:
            executor.run(program, {"x": wave(5, 4)})
        (save if writing else load)(static, executor, program, os.path.join(path, "step"))
        return [executor.run(program, {"x": wave(5, 4)}, [loss])[0] for _ in range(2)]


@case(until=(2, 6))
def static_checkpoint(path: str, writing: bool) -> Any:
    return resumed(path, writing, lambda s, _, p, at: s.save(p, at), lambda s, e, p, at: s.load(p, at, e))


@case(until=(2, 4))
def fluid_persistables(path: str, writing: bool) -> Any:
    from paddle.fluid import io

    save, load = io.save_persistables, io.load_persistables
    return resumed(path, writing, lambda _, e, p, at: save(e, at, p), lambda _, e, p, at: load(e, at, p))


@case(until=(2, 4))
def dygraph_files(path: str, writing: bool) -> Any:
    from paddle.fluid import dygraph

    with dygraph.guard():
        layer = dygraph.Linear(4, 3)
        if writing:
            dygraph.save_dygraph(layer.state_dict(), os.path.join(path, "layer"))
        else:
            layer.set_dict(dygraph.load_dygraph(os.path.join(path, "layer"))[0])
        return [layer(dygraph.to_variable(wave(2, 4))).numpy()]


@case(since=(2, 0))
def dygraph_checkpoint(path: str, writing: bool) -> Any:
    with paddle.utils.unique_name.guard():
        layer, losses = paddle.nn.Linear(4, 3), []
        optimizer = paddle.optimizer.Adam(
            paddle.optimizer.lr.StepDecay(0.1, 2), parameters=layer.parameters()
        )
        for step in range(0 if writing else 1, 4):
            for owner, suffix in ((layer, "pdparams"), (optimizer, "pdopt")) if step == 1 else ():
                file = os.path.join(path, "step." + suffix)
                paddle.save(owner.state_dict(), file) if writing else owner.set_state_dict(paddle.load(file))
            loss = layer(paddle.to_tensor(wave(5, 4))).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            optimizer._learning_rate.step()
            losses.append(np.array(float(loss)))
        return losses[-3:]


def predictor_for(prefix: str, optimize: bool = True) -> Any:
    program = prefix + (".json" if os.path.exists(prefix + ".json") else ".pdmodel")
    config = paddle.inference.Config(program, prefix + ".pdiparams")
    config.switch_ir_optim(optimize)
    config.disable_glog_info()
    if hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    return paddle.inference.create_predictor(config)


def predicted(prefix: str, inputs: Any) -> Any:
    predictor = predictor_for(prefix)
    for name, array in zip(predictor.get_input_names(), inputs):
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def exported(path: str, writing: bool, make: Any, shape: Any, examples: Any) -> Any:
    """A layer's results, against those of its file under the predictor and under `jit.load`."""
    prefix, results = os.path.join(path, "model"), []
    if writing:
        layer = make()
        layer.eval()
        spec = paddle.static.InputSpec(shape, examples[0].dtype.name, "x")
        paddle.jit.save(paddle.jit.to_static(layer, input_spec=[spec], **FULL_GRAPH), prefix)
    else:
        layer = paddle.jit.load(prefix)
    for x in examples:
        outputs = layer(paddle.to_tensor(x))
        arrays = [np.array(y) for y in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]
        results += arrays + (arrays if writing else predicted(prefix, [x]))
    return results


FULL_GRAPH = {"full_graph": True} if RELEASE >= (2, 6) else {}

if RELEASE >= (2, 0):
    nn, F = paddle.nn, paddle.nn.functional

    class Images(nn.Layer):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.body = nn.Sequential(
                nn.Conv2D(2, 4, 3, padding=1), nn.BatchNorm2D(4), nn.Hardswish(), nn.MaxPool2D(2)
            )
            self.up = nn.Sequential(
                nn.Conv2DTranspose(4, 4, 2, 2), nn.GroupNorm(2, 4), nn.PReLU(), nn.Dropout2D()
            )
            self.head = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Dropout(), nn.Linear(4, 3))

        def forward(self, x: Any) -> Any:
            y = self.up(self.body(x))
            y = y + F.interpolate(F.interpolate(y, scale_factor=2), paddle.shape(y)[2:], mode="bilinear")
            y = F.pad(y, [1, 0, 0, 1], mode="reflect")[:, :, 1:, ::2]
            return F.softmax(self.head(y)), y.reshape([paddle.shape(x)[0], 4, -1]).std(axis=2)

    class Words(nn.Layer):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.table, self.recurrent = nn.Embedding(7, 4), nn.LSTM(4, 4)
            self.encoder = nn.TransformerEncoderLayer(4, 2, 8, activation="gelu")

        def forward(self, x: Any) -> Any:
            y = self.encoder(self.recurrent(self.table(x))[0])
            left, right = paddle.split(F.normalize(y, axis=2), 2, axis=2)
            y = paddle.concat([right.clip(-0.5, 0.5), left * paddle.to_tensor([1.0, 2.0])], axis=2)
            return paddle.where(y > 0, y, paddle.zeros_like(y)).cumsum(1), paddle.topk(y.sum(1), 2)[0]

    class Branches(nn.Layer):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.linear = nn.Linear(3, 3)

        def forward(self, x: Any) -> Any:
            if x.sum() > 0:
                y = self.linear(x) + 1
            else:
                y = x * 2
            i = paddle.zeros([1])
            while i < 3:
                y, i = paddle.tanh(self.linear(y)), i + 1
            y = y + 0
            y[:, 0] = 0.5
            return y, y.mean()

    class Lists(nn.Layer):  # type: ignore[name-defined]
        """Decodes a step at a time, until the state is small."""

        def __init__(self) -> None:
            super().__init__()
            self.cell = nn.GRUCell(3, 3)

        def forward(self, x: Any) -> Any:
            state, steps = x[:, 0], []
            for i in range(paddle.shape(x)[1]):
                state = self.cell(x[:, i], state)[0]
                steps.append(state)
                if i > 2:
                    break
            return paddle.concat(steps, axis=1), steps[-1]

    class Square(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * x

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad

    class Stacks(nn.Layer):  # type: ignore[name-defined]
        """Pops and slices a list that a loop has filled."""

        def __init__(self) -> None:
            super().__init__()
            self.linear = nn.Linear(3, 3)

        def forward(self, x: Any) -> Any:
            steps = []
            for i in range(paddle.shape(x)[1]):
                steps.append(self.linear(x[:, i]))
            last = steps.pop()
            return Square.apply(last), paddle.concat(steps[1:3], axis=1)

    def quantized() -> Any:
        """A layer that has been trained with fake quantization, and converted for inference."""
        from paddle.nn.quant.format import LinearDequanter, LinearQuanter
        from paddle.quantization import QAT, QuantConfig, quanters

        layer = nn.Sequential(nn.Conv2D(2, 3, 3), nn.ReLU(), nn.Flatten(), nn.Linear(12, 3))
        if RELEASE >= (3, 0):  # Paddle 3's `convert` fails, so these are the layers that it would add.
            return nn.Sequential(LinearQuanter([0.9], [0.0]), LinearDequanter([0.9], [0.0]), layer)
        quanter = quanters.FakeQuanterWithAbsMaxObserver()
        training = QAT(QuantConfig(activation=quanter, weight=quanter))
        layer = training.quantize(layer)
        layer(paddle.to_tensor(wave(3, 2, 4, 4)))
        return training.convert(layer)


@case(since=(2, 0))
def jit_images(path: str, writing: bool) -> Any:
    return exported(path, writing, Images, [None, 2, None, None], [wave(1, 2, 4, 6), wave(3, 2, 8, 4)])


@case(since=(2, 0))
def jit_words(path: str, writing: bool) -> Any:
    return exported(
        path, writing, Words, [None, None], [np.arange(6).reshape(2, 3), np.arange(5).reshape(1, 5)]
    )


@case(since=(2, 0))
def jit_branches(path: str, writing: bool) -> Any:
    return exported(path, writing, Branches, [None, 3], [wave(1, 3), -abs(wave(2, 3))])


@case(since=(2, 0))
def jit_lists(path: str, writing: bool) -> Any:
    return exported(path, writing, Lists, [None, None, 3], [wave(1, 2, 3), wave(2, 6, 3)])


@case(since=(3, 0))
def jit_stacks(path: str, writing: bool) -> Any:
    return exported(path, writing, Stacks, [None, None, 3], [wave(1, 4, 3), wave(2, 6, 3)])


@case(since=(2, 5))
def jit_quantized(path: str, writing: bool) -> Any:
    if writing and IS_REAL and RELEASE >= (3, 0):
        raise Unavailable("its predictor drops the quantizing, and its traced layer gives other results")
    return exported(path, writing, quantized, [2, 2, 4, 4], [wave(2, 2, 4, 4)])


@case(since=(2, 0))
def static_model(path: str, writing: bool) -> Any:
    with static_mode() as (static, executor):
        program = static.default_main_program()
        if writing:
            x = static.data("x", [None, 4])
            outputs = [paddle.tanh(static.nn.fc(x, 3)).max(axis=1)]
            executor.run(static.default_startup_program())
            static.save_inference_model(os.path.join(path, "model"), [x], outputs, executor)
        else:
            program, _, outputs = static.load_inference_model(os.path.join(path, "model"), executor)
        return executor.run(program, {"x": wave(5, 4)}, outputs)


def vision_cases() -> Any:
    def run(name: str, path: str, writing: bool) -> Any:
        size = {"LeNet": (1, 28, 28), "inception_v3": (3, 96, 96)}.get(name, (3, 64, 64))
        size = (3, 224, 224) if name in ("alexnet", "googlenet") else size
        make = functools.partial(getattr(paddle.vision.models, name), num_classes=10)
        return exported(path, writing, make, [None, *size], [wave(1, *size)])

    names = [name for name in dir(paddle.vision.models) if name.islower() and name[0] != "_"] + ["LeNet"]
    return {
        name: functools.partial(run, name) for name in names if callable(getattr(paddle.vision.models, name))
    }


def largest_error(got: Any, wanted: Any) -> Any:
    """Relative to each result's largest value."""
    if [np.shape(x) for x in got] != [x.shape for x in wanted]:
        raise AssertionError(
            "shapes {} for {}".format(*([np.shape(x) for x in side] for side in (got, wanted)))
        )
    if [x.dtype for x in got] != [x.dtype for x in wanted]:
        raise AssertionError("types {} for {}".format(*([x.dtype for x in side] for side in (got, wanted))))
    if not any(y.any() for y in wanted):
        raise AssertionError("every result is zero, which shows nothing")
    pairs = [(x.astype("float64"), y.astype("float64")) for x, y in zip(got, wanted) if y.size]
    return float(np.max([np.abs(x - y).max() / (np.abs(y).max() or 1) for x, y in pairs]))


def check(function: Any, path: str) -> Any:
    with np.load(os.path.join(path, "results.npz")) as saved:
        return largest_error(function(path, False), [saved[f"arr_{i}"] for i in range(len(saved.files))])


def run_case(name: str, function: Any, action: str, path: str, refusals_pass: bool) -> bool:
    """Returns whether it failed."""
    verdict = None
    try:
        if action == "write":
            os.makedirs(path, exist_ok=True)
            np.savez(os.path.join(path, "results.npz"), *function(path, True))
        elif os.path.exists(os.path.join(path, "results.npz")):
            error = check(function, path)
            verdict = "ok" if error <= 1e-4 else "FAIL", f"largest error {error:.1e}"
    except Unavailable as error:
        verdict = "skip", f"Paddle can't export it: {str(error).strip().splitlines()[-1]}"[:160]
    except Exception as error:
        if refusals_pass and not IS_REAL and isinstance(error, NotImplementedError):
            verdict = "refused", str(error).split(". ")[0].replace(path, "")
        else:
            verdict = "FAIL", f"on {action}\n{traceback.format_exc(-2)[-900:]}"
    if verdict:
        print(f"  {verdict[0]:4} {name}: {verdict[1]}", flush=True)
    return verdict is not None and verdict[0] == "FAIL"


def run_cases(cases: Any, action: str, folder: str, pattern: str, refusals_pass: bool = False) -> int:
    """Real Paddle runs each case in a child, since a file that it doesn't like can crash it."""
    failed = False
    for name in filter(re.compile(pattern).search, cases):
        arguments = name, cases[name], action, os.path.join(folder, name), refusals_pass
        if not (IS_REAL and hasattr(os, "fork")):
            failed |= run_case(*arguments)
        elif os.fork() == 0:
            if refusals_pass:  # Paddle 3 saves some loops without the op that ends them.
                signal.setitimer(signal.ITIMER_PROF, 5)
            os._exit(run_case(*arguments))
        else:
            status = os.wait()[1]
            is_its_own = refusals_pass and action == "write"
            failed |= status != 0 and not is_its_own
            if os.WIFSIGNALED(status):
                print(
                    f"  {'skip' if is_its_own else 'FAIL'} {name}: Paddle crashed or hung on {action}",
                    flush=True,
                )
    return int(failed)


if __name__ == "__main__":
    action, folder, group, pattern = sys.argv[1:]
    sys.exit(run_cases(CASES if group == "formats" else vision_cases(), action, folder, pattern))
