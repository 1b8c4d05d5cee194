import copy
import io
import pickle

import pytest

import paddle_compat as paddle
from paddle_compat.base import core

# What Paddle 2.6 writes for the CPU's state after `paddle.seed(3)`.
PADDLES_STATE = (
    b"\x80\x04\x95;\x00\x00\x00\x00\x00\x00\x00\x8c\x15paddle.base.libpaddle\x94\x8c\x0eGeneratorState"
    b"\x94\x93\x94)\x81\x94J\xff\xff\xff\xffK\x03K\x00\x87\x94b."
)


@pytest.mark.cpu
def test_a_state_repeats_the_draws_after_it():
    generator = core.default_cpu_generator()
    assert paddle.seed(3) is generator and generator.initial_seed() == 3
    paddle.rand([2])
    saved = copy.deepcopy(generator.get_state())
    want = paddle.rand([4]).tolist()
    generator.set_state(saved)
    assert paddle.rand([4]).tolist() == want


@pytest.mark.cpu
def test_a_saved_state_starts_from_its_seed(tmp_path):
    paddle.seed(3)
    want = paddle.rand([4]).tolist()
    path = tmp_path / "rng_state.pth"
    paddle.save({"states": paddle.get_rng_state()}, str(path))
    assert b"paddle.base.libpaddle\nGeneratorState" in path.read_bytes()
    ours = paddle.load(str(path), return_numpy=True)["states"][0]
    for saved in (ours, pickle.loads(pickle.dumps(ours)), paddle.load(io.BytesIO(PADDLES_STATE))):
        paddle.seed(9)
        paddle.set_rng_state([saved])
        assert saved.current_seed() == 3 and paddle.rand([4]).tolist() == want


def test_bad_states_and_devices_are_refused():
    with pytest.raises(Exception, match="three integers"):
        paddle.load(io.BytesIO(PADDLES_STATE.replace(b"K\x00\x87", b"]\x94\x87")))
    with pytest.raises(TypeError, match="get_state"):
        core.default_cpu_generator().set_state(3)
    with pytest.raises(ValueError, match="no GPU 64"):
        core.default_cuda_generator(64)
