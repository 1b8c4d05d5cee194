import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.fluid import core

pytestmark = pytest.mark.usefixtures("static")
X = np.array([1.0, 2.0], "float32")


def run(fetch, program=None, **feed):
    return paddle.static.Executor().run(program, feed, [fetch])[0].tolist()


def test_edits_through_desc_take_effect():
    x = paddle.static.data("x", [2])
    y = paddle.scale(x, 2.0)
    assert run(y, x=X) == [2, 4]
    y.op.desc._set_attr("scale", 3.0)
    assert run(y, x=X) == [3, 6]
    block = x.block.desc
    block.var(b"z")
    op = block.append_op()
    op.set_type("square")
    op.set_input("X", [y.name])
    op.set_output("Out", ["z"])
    op.infer_shape(block)
    assert x.block.var("z").shape == (2,) and run("z", x=X) == [9, 36]
    x.desc.set_need_check_feed(False)
    assert run("z", x=X[:1]) == [9]


def test_a_grad_op_from_get_grad_op_desc():
    x = paddle.static.data("x", [2])
    y = paddle.square(x)
    x.block.create_var(name=y.grad_name, shape=[2])
    (grad,), variables = core.get_grad_op_desc(y.op.desc, set(), [])
    x.block.desc.append_op().copy_from(grad)
    assert variables == {"x@GRAD": "x"} and run("x@GRAD", x=X, **{y.grad_name: X}) == [2, 8]


def test_prune_keeps_what_is_needed():
    x = paddle.static.data("x", [2])
    y = paddle.square(x)
    z, _ = paddle.scale(y, 2.0), paddle.exp(x)
    program = x.block.program
    assert [op.type for op in program._prune(z).global_block().ops] == ["square", "scale"]
    assert run(z.name, program._prune_with_input([y.name], [z]), **{y.name: X}) == [2, 4]
    with pytest.raises(ValueError, match="targets"):
        program._prune(None)


def test_state_dict_and_values():
    w = paddle.create_parameter([2], "float32", name="w")
    program = w.block.program
    with pytest.raises(ValueError, match="startup"):
        w.get_value()
    paddle.static.Executor().run(paddle.static.default_startup_program())
    w.set_value(X)
    assert np.array(program.state_dict("param")["w"]).tolist() == [1, 2]
    program.set_state_dict({"w": 2 * X})
    with pytest.warns(UserWarning, match="Skip loading"):
        program.set_state_dict({"w": X[:1]})
    assert run(w) == [2, 4]


def test_name_scopes_nest_and_are_numbered():
    x, scopes = paddle.static.data("x", [2]), []
    with paddle.fluid.name_scope("outer"):
        for _ in range(2):
            with paddle.fluid.name_scope("inner"):
                scopes.append(paddle.exp(x).op.attr("op_namescope"))
    assert scopes == ["/outer/inner/", "/outer/inner_1/"]


def test_a_description_can_be_made_afresh_or_parsed():
    desc = paddle.base.core.ProgramDesc()
    desc.block(0).var(b"x").set_shape([2])
    desc.block(0).var(b"x").set_dtype("float32")
    assert paddle.base.core.ProgramDesc(desc.serialize_to_string()).block(0).var("x").shape() == [2]


def test_copies_of_a_program_with_branches_share_a_hash():
    x = paddle.static.data("x", [1])
    paddle.static.nn.cond(x > 0, lambda: x + 1, lambda: x - 1)
    program, twin = x.block.program, x.block.program.clone()
    assert program.desc.cached_hash_str() == twin.desc.cached_hash_str()
    twin.block(1).ops[0]._set_attr("op_device", "cpu")
    assert program.desc.cached_hash_str() != twin.desc.cached_hash_str()


def test_each_part_of_a_program_shows_as_its_text():
    y = paddle.exp(paddle.static.data("x", [2]))
    for part in (y, y.op, y.block, y.block.program):
        assert repr(part) == str(part) == part._to_readable_code(skip_op_callstack=False) == part.to_string()


def test_prune_keeps_nested_branches_and_empties_the_others():
    x, cond = paddle.static.data("x", [2]), paddle.static.nn.cond
    cond(x.sum() > 0, lambda: paddle.sin(x), lambda: paddle.cos(x))
    y = cond(x.sum() > 0, lambda: cond(x.sum() > 9, lambda: x * 2, lambda: x * 3), lambda: x * 4)
    pruned = x.block.program._prune(y)
    assert not pruned.block(1).ops and not pruned.block(2).ops
    assert run(y.name, pruned, x=X) == [3, 6]


def test_attribute_types_have_paddles_numbers():
    assert (core.AttrType.LONGS, core.AttrType.VAR, core.AttrType.FLOAT64, core.AttrType.SCALARS) == (
        11,
        13,
        15,
        17,
    )
