"""Training curves, drawn with matplotlib."""

import os
from dataclasses import dataclass, field


@dataclass
class PlotData:
    step: list[float] = field(default_factory=list)
    value: list[float] = field(default_factory=list)

    def append(self, step: float, value: float) -> None:
        self.step.append(step)
        self.value.append(value)

    def reset(self) -> None:
        self.step, self.value = [], []


class Ploter:
    """A curve for each title. With `DISABLE_PLOT=True` in the environment it draws nothing."""

    def __init__(self, *args: str) -> None:
        self.__plot_data__ = {title: PlotData() for title in args}
        self._draws = os.environ.get("DISABLE_PLOT") != "True"

    def append(self, title: str, step: float, value: float) -> None:
        assert title in self.__plot_data__, f"title must be one of {list(self.__plot_data__)}, not {title!r}."
        self.__plot_data__[title].append(step, value)

    def plot(self, path: str | None = None) -> None:
        """Writes a picture, or without `path` replaces the output of a notebook's cell."""
        if not self._draws:
            return
        from matplotlib import pyplot

        for title, curve in self.__plot_data__.items():
            if curve.step:
                pyplot.plot(curve.step, curve.value, label=title)
        pyplot.legend(loc="upper left")
        if path is None:
            from IPython import display

            display.clear_output(wait=True)
            display.display(pyplot.gcf())
        else:
            pyplot.savefig(path)
        pyplot.clf()

    def reset(self) -> None:
        for curve in self.__plot_data__.values():
            curve.reset()
