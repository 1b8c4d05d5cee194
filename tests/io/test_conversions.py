import numpy as np

import paddle_compat as paddle


def test_a_toolkit_converts_the_arrays_that_it_unpickled():
    io, state = paddle.framework.io, {"w": np.ones(2, "float32"), "more": [(np.arange(2), "text")]}
    result = io._parse_every_object(
        state, io._transformed_from_lodtensor, lambda x: io._ndarray_to_tensor(x, False)
    )
    assert (
        result is state
        and isinstance(state["w"], paddle.Tensor)
        and state["more"][0][0].dtype == paddle.int64
    )
    assert np.array(io._to_LodTensor(np.arange(2))).tolist() == [0, 1]
