import importlib
import os
import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.names import lookup
from paddle_compat._core.names.inventory import release
from paddle_compat._core.namespace import LENT, PACKAGE
from paddle_compat._lent_down import LENT_DOWN


def test_any_path_to_an_object_gives_it():
    from paddle.fluid.core_avx import VarDesc
    from paddle.fluid.layers.tensor import Variable

    assert Variable is paddle.static.Variable and VarDesc is paddle.fluid.core.VarDesc
    assert paddle.core is paddle.fluid.core and paddle.device.framework is paddle.fluid.framework
    assert paddle.fluid.framework.np is np and paddle.fluid.io.os is os


def test_a_path_of_fluid_gives_fluids_function_and_not_its_successor():
    assert paddle.fluid.layers.nn.shape is paddle.fluid.layers.shape
    assert paddle.tensor.attribute.shape is paddle.shape


def test_an_object_is_found_where_a_later_release_moved_it(chosen):
    chosen("2.4")
    assert lookup.find("paddle.fluid.layers.utils", "map_structure")(abs, [-1]) == [1]


def test_a_plain_constant_has_paddles_value():
    from paddle.static.quantization import quant_config

    assert quant_config.SUPPORT_WEIGHT_QUANTIZATION_OP_DICT["mul"] == [["X", "Y"], ["Out"]]


def test_importing_a_module_leaves_the_function_of_its_name():
    function = paddle.amp.auto_cast
    assert importlib.import_module("paddle.amp.auto_cast").auto_cast is function is paddle.amp.auto_cast


@pytest.mark.parametrize(
    ("core", "name"),
    [("libpaddle", "eager"), *product(["libpaddle", "core_avx"], ["ops", "op_proto_and_checker_maker"])],
)
def test_importing_a_module_by_the_cores_other_path_leaves_what_the_core_has(core, name):
    before = getattr(paddle.fluid.core, name)
    importlib.import_module(f"paddle.fluid.{core}.{name}")
    assert getattr(paddle.fluid.core, name) is before


def test_a_module_of_the_core_gives_the_cores_objects():
    from paddle.base.libpaddle.eager import _run_custom_op

    assert _run_custom_op is paddle.base.core.eager._run_custom_op and lookup.is_working(_run_custom_op)


def test_import_star_and_pickle_work_on_any_module():
    imported = {}
    exec("from paddle.fluid.layers.tensor import *", imported)
    assert imported["fill_constant"] is paddle.fluid.layers.fill_constant
    assert "StepDecay" in paddle.optimizer.lr.__all__
    assert pickle.loads(pickle.dumps(paddle.nn.layer.norm)) is paddle.nn.layer.norm


@pytest.mark.parametrize(
    ("name", "works"),
    [
        ("paddle.nn.layer.conv.Conv2D", True),
        ("paddle.nn.layer.conv", True),
        ("paddle.Tensor.reshape", True),
        ("paddle.static.IpuStrategy", False),
        ("paddle.static.IpuStrategy.set_options", False),
        ("paddle.fluid.incubate.fleet.parameter_server.pslib", False),
        ("paddle.XPUPlace", False),
        ("paddle.nn.Linaer", False),
        ("paddle.__main__", False),
        ("numpy.ones", False),
        ("", False),
    ],
)
def test_supported(name, works):
    assert paddle.supported(name) is works


def test_every_lent_name_is_one_of_paddles():
    for (
        package
    ) in "amp dataset distributed.fleet.meta_parallel fluid.dygraph jit.dy2static nn static".split():
        importlib.import_module(f"{PACKAGE}.{package}")
    for path, home in list(LENT.items()):
        module, _, name = path.replace(PACKAGE, "paddle", 1).rpartition(".")
        if not os.path.exists(os.path.join(paddle.__path__[0], *module.split(".")[1:])):
            assert hasattr(importlib.import_module(f"{PACKAGE}.{home}"), name), path


@settings(max_examples=12)
@given(st.sampled_from(list(LEVELS)), st.data())
def test_every_name_of_a_release_imports(level, data):
    module, known = "paddle", release(level)
    while known.submodules(module) and data.draw(st.booleans()):
        module += "." + data.draw(st.sampled_from([m for m in known.submodules(module) if m != "_ops"]))
    for name in list(known.entries(module))[:10]:
        exec(f"from {module} import {name}", {})


def test_the_root_lends_names_to_lower_packages():
    for home, paths in LENT_DOWN.items():
        for path in paths.split():
            module, _, name = f"paddle.{path}".rpartition(".")
            own = getattr(importlib.import_module(f"{PACKAGE}.{home}"), name)
            assert getattr(importlib.import_module(module), name) is own, path
    assert "ParallelExecutor" in paddle.static.__all__ and "core" in dir(paddle.framework)
