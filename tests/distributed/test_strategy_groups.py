import pytest

import paddle_compat as paddle
from paddle_compat.distributed.fleet import strategy_groups as S
from paddle_compat.distributed.fleet.utils import recomputation


def test_groups_lie_along_the_axes_of_the_grid(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "8")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "5")
    monkeypatch.setattr(S, "new_group", Members)
    axes = [("dp", 2, S.DPGroup), ("pp", 2, S.PPGroup), ("mp", 2, S.MPGroup)]
    grid = S.OrthogonalStrategy(axes, {"check": ["mp", "pp"]})
    assert [grid.strategy_group(name).group for name in ("dp", "pp", "mp")] == [[1, 5], [5, 7], [4, 5]]
    assert grid.fused_strategy_group("check").group == [4, 6, 5, 7]
    assert grid.strategy_group("pp").rank_of_next_stage == 7
    with pytest.raises(AssertionError, match="don't fit"):
        S.OrthogonalStrategy(axes[:2])


class Members(list):
    def is_member(self):
        return 5 in self


def test_random_streams_are_switched_and_put_back():
    earlier, first = paddle.get_rng_state(), paddle.rand([2]).tolist()
    later = paddle.get_rng_state()
    with recomputation.switch_rng_state_tracker(earlier, {}):
        assert paddle.rand([2]).tolist() == first
    second = paddle.rand([2]).tolist()
    paddle.set_rng_state(later)
    assert paddle.rand([2]).tolist() == second != first
