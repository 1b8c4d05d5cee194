"""Process groups along the axes of a grid of ranks, for jobs that lay out their own."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..._core import ranks
from ..communication.group import Group, new_group
from .random_streams import RNGStatesTracker

RankLists = Sequence[Sequence[int]]


class StrategyGroupBase:
    """Makes a group of each list. `group` is this rank's: None, one, or a list of several."""

    _exclusive = False

    def __init__(self, list_of_ranks: RankLists) -> None:
        assert len(list_of_ranks), "list_of_ranks can't be empty."
        made = [new_group(members) for members in list_of_ranks]
        own = self.list_of_group = [group for group in made if group.is_member()]
        assert len(own) < 2 or not self._exclusive, f"Rank {ranks.rank()} is in more than one of the groups."
        self.group: Group | list[Group] | None = own[0] if len(own) == 1 else own or None
        sizes = [len(members) for members in list_of_ranks]
        self.world_size = sizes[0] if len(set(sizes)) == 1 else sizes
        self.random_states_tracker = RNGStatesTracker()

    def add_random_seed(self, name: str, seed: int) -> None:
        self.random_states_tracker.add(name, seed)

    def get_random_states_tracker(self) -> RNGStatesTracker:
        return self.random_states_tracker


class DPGroup(StrategyGroupBase):
    _exclusive = True


class MPGroup(StrategyGroupBase):
    _exclusive = True


class ShardingGroup(StrategyGroupBase):
    _exclusive = True


class PPGroup(StrategyGroupBase):
    """`p2p_groups` are for sending to the next stage and the previous one, and for receiving from them."""

    _exclusive = True

    def __init__(self, list_of_ranks: RankLists) -> None:
        super().__init__(list_of_ranks)
        self.rank_of_next_stage = self.rank_of_prev_stage = None
        links: dict[str, Group] = {}
        for stages in (stages for stages in list_of_ranks if len(stages) > 1):
            for i, stage in enumerate(stages):
                after, before = stages[(i + 1) % len(stages)], stages[i - 1]
                forward, backward = new_group([stage, after]), new_group([before, stage])
                if stage == ranks.rank():
                    self.rank_of_next_stage, self.rank_of_prev_stage = after, before
                    links |= {"send_next": forward, "send_prev": backward}
                if after == ranks.rank():
                    links["recv_prev"] = forward
                if before == ranks.rank():
                    links["recv_next"] = backward
        self.p2p_groups = tuple(map(links.get, ("send_next", "send_prev", "recv_next", "recv_prev")))


class OrthogonalStrategy:
    """Each of `list_of_strategy` is an axis: a name, a degree and a class of groups. A fused one spans several."""

    def __init__(
        self,
        list_of_strategy: Sequence[tuple[str, int, type[StrategyGroupBase]]],
        fused_strategy_dict: Mapping[str, Sequence[str]] | None = None,
        strategy_rank_list: Sequence[int] | None = None,
    ) -> None:
        names, degrees, kinds = zip(*list_of_strategy)
        members = range(ranks.world_size()) if strategy_rank_list is None else strategy_rank_list
        assert len(set(names)) == len(names), f"The strategies' names must differ, but are {names}."
        assert math.prod(degrees) == len(members), f"The degrees {degrees} don't fit {len(members)} ranks."
        grid = np.reshape(members, degrees)

        def along(spanned: Sequence[str]) -> RankLists:
            assert set(spanned) <= set(names), f"Only {names} can be fused, not {spanned}."
            axes = [names.index(name) for name in spanned]
            last = np.moveaxis(grid, axes, range(-len(axes), 0))
            return last.reshape(-1, math.prod(degrees[axis] for axis in axes)).tolist()

        self._groups = {name: kind(along([name])) for name, kind in zip(names, kinds)}
        self._fused = {
            name: StrategyGroupBase(along(axes)) for name, axes in (fused_strategy_dict or {}).items()
        }

    def strategy_group(self, name: str) -> StrategyGroupBase:
        assert name in self._groups, f"There is no strategy {name!r}."
        return self._groups[name]

    def fused_strategy_group(self, name: str) -> StrategyGroupBase:
        assert name in self._fused, f"There is no fused strategy {name!r}."
        return self._fused[name]

    def rank_in_strategy(self, name: str) -> int:
        return self.strategy_group(name).list_of_group[0].rank
