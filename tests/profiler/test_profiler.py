import pytest

import paddle_compat as paddle
from paddle_compat import profiler


def test_a_schedule_repeats():
    schedule = profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1)
    assert [schedule(step).value for step in range(11)] == [0, 0, 1, 2, 3, 0, 1, 2, 3, 0, 0]


@pytest.mark.parametrize("export", [profiler.export_chrome_tracing, profiler.export_protobuf])
def test_only_the_chosen_steps_are_recorded(export, tmp_path, capsys):
    with profiler.Profiler(scheduler=(1, 3), on_trace_ready=export(tmp_path)) as session:
        for step in range(4):
            with profiler.RecordEvent(f"work{step}"):
                paddle.ones([2, 2]) @ paddle.ones([2, 2])
            session.step()
    (path,) = tmp_path.iterdir()
    names = {event["name"] for event in profiler.load_profiler_result(path).trace["traceEvents"]}
    assert {name for name in names if name.startswith("work")} == {"work1", "work2"}
    session.summary(views=profiler.SummaryView.OperatorView)
    assert "aten::mm" in capsys.readouterr().out


def test_the_timer_sees_the_loader():
    with profiler.Profiler(timer_only=True) as session:
        for _ in paddle.io.DataLoader(range(4), batch_size=2):
            session.step(2)
        words = session.step_info("images").split()
    assert words[::3] == ["reader_cost:", "batch_cost:", "ips:"] and words[-1] == "images/s"
    assert 0 < float(words[1]) <= float(words[4])
