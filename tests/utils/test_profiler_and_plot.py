import json

import pytest

import paddle_compat as paddle


def test_a_range_of_batches_is_profiled(tmp_path):
    options = {"state": "CPU", "batch_range": [1, 2], "profile_path": str(tmp_path / "trace")}
    with paddle.utils.Profiler(options=paddle.utils.ProfilerOptions(options)):
        for function in (paddle.sin, paddle.cos, paddle.tanh):
            function(paddle.ones([2]))
            paddle.utils.get_profiler().record_step()
    names = {event.get("name") for event in json.loads((tmp_path / "trace").read_text())["traceEvents"]}
    assert names & {"aten::sin", "aten::cos", "aten::tanh"} == {"aten::cos"}


def test_curves_gather_points_by_title(monkeypatch):
    monkeypatch.setenv("DISABLE_PLOT", "True")
    curves = paddle.utils.plot.Ploter("train")
    curves.append("train", 0, 1.5)
    curves.plot()
    assert curves.__plot_data__["train"].value == [1.5]
    with pytest.raises(AssertionError, match="'test'"):
        curves.append("test", 0, 1.5)
