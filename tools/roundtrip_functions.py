"""One side of `roundtrip.py --functions`: each expression in `roundtrip_functions.txt` as a model of its own."""

import ast
import functools
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from roundtrip_side import IS_REAL, Unavailable, predictor_for, run_cases, static_mode, wave

import paddle

#: The names that an expression may read. Those in `BATCHED` have a free first size.
INPUTS = {
    "x": wave(2, 3, 4),
    "y": np.cos(wave(2, 3, 4) * 9),
    "p": wave(2, 3, 4) * 0.8 + 1,  # Positive.
    "g": wave(2, 4, 6, 6),  # Images.
    "i": np.array([[2, 0, 1], [1, 1, 0]], "int64"),
    "v": wave(4) - np.float32(0.4) * np.array([0, 0, 1, 3], "float32"),
    "m": wave(3, 3) @ wave(3, 3).T + np.eye(3, dtype="float32"),  # Positive definite.
    "b": np.array([[0, 0, 3, 3], [1, 0, 4, 3], [2, 2, 5, 5], [0, 3, 2, 5]], "float32"),  # Boxes.
    "n": np.array([3, 1], "int32"),  # How many boxes each image has.
}
BATCHED = "xypgi"


def put(x: Any, index: Any, value: Any) -> Any:
    if hasattr(paddle.static, "setitem"):
        return paddle.static.setitem(x * 2, index, value)
    x = x * 2
    x[index] = value
    return x


def collected(x: Any) -> Any:
    """A list that grows in a loop, as `to_static` makes it."""

    def body(step: Any, array: Any) -> Any:
        paddle.tensor.array_write(paddle.tensor.array_read(array, step) * x, step + 1, array)
        return step + 1, array

    first = paddle.zeros([1], "int64")
    array = paddle.tensor.array_write(x, first)
    _, array = paddle.static.nn.while_loop(lambda step, _: step < 2, body, [first, array])
    joined = paddle.tensor.manipulation.tensor_array_to_tensor(array, 1, use_stack=True)[0]
    return joined, paddle.tensor.array_length(array)


NAMES = {"P": paddle, "F": paddle.nn.functional, "L": paddle.linalg, "V": paddle.vision.ops, "nn": paddle.nn}
NAMES |= {"S": paddle.static.nn, "np": np, "put": put, "collected": collected}


def leaves(nest: Any) -> list[Any]:
    return [x for item in nest for x in leaves(item)] if isinstance(nest, list | tuple) else [nest]


def written(text: str, prefix: str) -> Any:
    read = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
    feeds = {name: x for name, x in INPUTS.items() if name in read}
    with static_mode() as (static, executor):
        inputs = {
            name: static.data(name, [None if name in BATCHED else len(x), *x.shape[1:]], x.dtype.name)
            for name, x in feeds.items()
        }
        outputs = [x for x in leaves(eval(text, NAMES | inputs)) if x is not None]
        # Paddle's predictor wants at least one parameter.
        outputs.append(static.create_parameter([1], "float32", is_bias=True) * 2)
        executor.run(static.default_startup_program())
        results = [] if IS_REAL else executor.run(feed=feeds, fetch_list=outputs, return_numpy=False)
        static.save_inference_model(prefix, list(inputs.values()), outputs, executor)
        return [np.array(x) for x in results]


def predicted(prefix: str) -> Any:
    predictor = predictor_for(prefix, optimize=not IS_REAL)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(INPUTS[name])
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def exported(text: str, path: str, writing: bool) -> Any:
    prefix = os.path.join(path, "model")
    if not (writing and IS_REAL):
        return written(text, prefix) if writing else predicted(prefix)
    try:
        written(text, prefix)
        return predicted(prefix)  # Paddle 3 drops some ops as it saves, so only the file's results count.
    except Exception as error:
        raise Unavailable(f"{type(error).__name__} {error}") from error


def cases() -> dict[str, Any]:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()[1:]
    return {
        f"{re.sub(r'[^a-zA-Z0-9]+', '_', text)[:40].strip('_')}_{hashlib.sha1(text.encode()).hexdigest()[:4]}": (
            functools.partial(exported, text)
        )
        for line in lines
        for text in line.split(" ; ")
    }


if __name__ == "__main__":
    action, folder, _, pattern = sys.argv[1:]
    sys.exit(run_cases(cases(), action, folder, pattern, refusals_pass=True))
