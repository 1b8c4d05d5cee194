"""Exporting a small model, converting it, and running the result and the original."""

import os

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat.migrate.cli import main


def exported(folder, build, **inputs):
    """`build` takes a variable for each input, which is given as `static.data`'s arguments."""
    static, prefix = paddle.static, str(folder / "model")
    paddle.seed(0)
    paddle.enable_static()
    with static.program_guard(static.Program(), static.Program()), static.scope_guard(static.Scope()):
        feeds = [static.data(name, *declared) for name, declared in inputs.items()]
        results = build(*feeds)
        executor = static.Executor(paddle.CPUPlace())
        executor.run(static.default_startup_program())
        static.save_inference_model(prefix, feeds, results, executor)
    paddle.disable_static()
    return prefix


def converted(prefix, kind, *options):
    """The file, as a function from arrays to a list of arrays."""
    if kind == "onnx":
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        runtime = pytest.importorskip("onnxruntime")
    assert main(["convert", prefix, "--to", kind, *options]) == 0
    if kind == "onnx":
        session = runtime.InferenceSession(f"{prefix}.onnx")
        return lambda **inputs: session.run(None, inputs)
    module = torch.export.load(f"{prefix}.pt2").module()

    def run(**inputs):
        results = module(*map(torch.from_numpy, inputs.values()))
        return [x.detach().numpy() for x in (results if isinstance(results, tuple) else [results])]

    return run


def assert_same(prefix, run, **inputs):
    predictor = paddle.inference.create_predictor(paddle.inference.Config(prefix))
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
        if f"{name}_lengths" in inputs:
            predictor.get_input_handle(name).set_lod([[0, *inputs[f"{name}_lengths"].cumsum().tolist()]])
    predictor.run()
    results = run(**inputs)
    for name, got in zip(predictor.get_output_names(), results):
        np.testing.assert_allclose(got, predictor.get_output_handle(name).copy_to_cpu(), rtol=1e-4, atol=1e-5)
    return results


def onnx_operators(prefix):
    import onnx_ir

    return {node.op_type for node in onnx_ir.load(f"{prefix}.onnx").graph.all_nodes()}


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype("float32")
