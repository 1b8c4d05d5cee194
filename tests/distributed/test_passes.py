import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import static as S
from paddle_compat.distributed import passes

pytestmark = pytest.mark.usefixtures("static")


@passes.register_pass("multiply_scales")
class MultiplyScales(passes.PassBase):
    def _check_self(self):
        return self.get_attr("by") is not None

    def _check_conflict(self, other_pass):
        return True

    def _apply_single_impl(self, main_program, startup_program, context):
        for op in main_program.global_block().ops:
            op._set_attr("scale", op.attr("scale") * self.get_attr("by"))
        context.set_attr("ran", True)


def test_a_users_pass_runs_before_fusions():
    y = paddle.scale(S.data("x", [1]), 2.0)
    chosen = [passes.new_pass("fuse_gemm_epilogue"), passes.new_pass("multiply_scales", {"by": 5})]
    manager = passes.PassManager(chosen)
    assert manager.names == ["multiply_scales", "fuse_gemm_epilogue"]
    context = manager.apply([S.default_main_program()], [S.default_startup_program()])
    assert (context.get_attr("ran"), context.passes) == (True, chosen[::-1])
    assert S.Executor().run(feed={"x": np.ones(1, "float32")}, fetch_list=[y]) == [10]


def test_a_pass_that_is_not_ready_is_left_out():
    assert passes.PassManager([passes.new_pass("multiply_scales")]).names == []


def test_an_unknown_pass_or_attribute():
    with pytest.raises(ValueError, match=r"'fuse_gem'. Nearest: fuse_gemm_epilogue[\s\S]*test_passes.py"):
        passes.new_pass("fuse_gem")
    with pytest.raises(ValueError, match="'max_size'"):
        passes.new_pass("fuse_all_reduce", {"max_size": 1})


@pytest.mark.parametrize(
    ("limit", "buckets"), [(10**6, [["a", "b"], ["c", "d"]]), (16, []), (24, [["a", "b"], ["c", "d"]])]
)
def test_buckets_respect_their_size_and_their_readers(limit, buckets):
    block = S.default_main_program().global_block()
    for name in "abcd":
        block.append_op("c_allreduce_sum", {"X": S.data(name, [3])}, {"Out": name})
        if name == "b":
            _ = block.var("a") * 2
    passes.new_pass("fuse_all_reduce", {"max_memory_size": limit}).apply([block.program], [S.Program()])
    assert [op.input("X") for op in block.ops if op.type == "pack_bucket"] == buckets
