"""Running each work on its sides in turn, and comparing their results."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from .processes import Side, SideError, environment
from .results import OURS, TORCH, Result
from .works import Work

#: A side's turn lasts about this long, or else one step.
_TURN_SECONDS = 0.1
#: Results agree within this, relative to each number or to 1.
_TOLERANCE = 2e-3


@dataclass
class Settings:
    #: Interpreters that have real Paddle, by its version.
    paddles: dict[str, str]
    clients: str | None
    threads: int
    rounds: int
    #: The name of a function of `time`.
    clock: str


def paddle_version(python: str) -> str:
    with closing(Side("paddle", python, python, environment("paddle", 1))) as side:
        return side.version


def measure(works: Sequence[Work], settings: Settings) -> Iterator[Result]:
    for _, row in groupby(works, lambda work: work.row if work.kind == "time" else work.name):
        with ExitStack() as stack:
            started: dict[str, Side] = {}
            for work in row:
                try:
                    if work.needs_clients and not settings.clients:
                        yield Result(work, skipped="needs --clients")
                    elif work.kind == "import":
                        yield _import_time(work, settings)
                    else:
                        sides = _sides(work, settings, started, stack)
                        yield _KINDS[work.kind](work, sides, settings)
                except SideError as error:
                    yield Result(work, error=str(error))
                    stack.close()
                    started.clear()


def _sides(work: Work, settings: Settings, started: dict[str, Side], stack: ExitStack) -> list[Side]:
    wanted = [("ours", OURS, sys.executable)]
    if work.torch:
        wanted.append(("torch", TORCH, sys.executable))
    for version, python in settings.paddles.items():
        if work.paddle and (version.startswith(work.api) if work.api else version >= "2.6"):
            wanted.append(("paddle", f"Paddle {version}", python))
    for kind, name, python in wanted:
        env = environment(kind, settings.threads)
        if kind == "ours":  # As under `paddle-compat run`. No work downloads anything.
            env |= {
                "PADDLE_COMPAT_API": work.api,
                "PADDLE_COMPAT_TUNE_PROCESS": "1",
                "PADDLE_COMPAT_OFFLINE": "1",
            }
        if kind == "ours" and work.compiled:
            env["PADDLE_COMPAT_COMPILE"] = "1"
        if work.kind == "memory":  # glibc then returns each freed tensor, so the peak is what was in use.
            env["MALLOC_MMAP_THRESHOLD_"] = "65536"
        if name not in started:
            started[name] = stack.enter_context(closing(Side(kind, name, python, env)))
    return [started[name] for _, name, _ in wanted if started[name].version]


def _function(work: Work, side: Side) -> str:
    return ("torch_" if side.kind == "torch" else "paddle_") + work.function


def _build(work: Work, side: Side, settings: Settings, result: Result) -> list[float]:
    options = work.options | ({"clients": settings.clients} if work.needs_clients else {})
    try:
        return side.ask("build", _function(work, side), options, work.checked_steps)
    except SideError:
        if side.kind != "paddle" or not work.function.startswith("inference."):
            raise
    side.restart()
    result.notes.append(f"{side.name} fails with oneDNN, and ran without it")
    return side.ask("build", _function(work, side), options | {"onednn": False}, work.checked_steps)


def _times(work: Work, sides: list[Side], settings: Settings) -> Result:
    result, clock = Result(work), "perf_counter" if work.wall_clock else settings.clock
    ours, *others = (np.array(_build(work, side, settings, result)) for side in sides)
    for side, theirs in zip(sides[1:], others):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, _TOLERANCE, _TOLERANCE):
            raise SideError(f"The results differ.\n{OURS}: {ours[:12]}\n{side.name}: {theirs[:12]}")
    rounds = min(settings.rounds, work.most_rounds)
    is_long = work.wall_clock or (rounds < settings.rounds and not work.area)
    seconds = _TURN_SECONDS / 4 if work.area else _TURN_SECONDS
    counts = {side: 1 if is_long else _steps_in_a_turn(side, clock, seconds) for side in sides}
    for turn in range(rounds):
        first = turn % len(sides)
        for side in sides[first:] + sides[:first]:
            result.add(side.name, side.ask("time", counts[side], clock))
    return result


def _steps_in_a_turn(side: Side, clock: str, turn: float) -> int:
    count = 1
    while (seconds := side.ask("time", count, clock)) * count < turn / 10:
        count *= 10
    return max(round(turn / seconds), 1)


def _peaks(work: Work, sides: list[Side], settings: Settings) -> Result:
    result = Result(work)
    for side in sides:
        result.add(
            side.name, side.ask("call", "memory.peak", work.options | {"function": _function(work, side)})
        )
    return result


def _own_figure(work: Work, sides: list[Side], settings: Settings) -> Result:
    result = Result(work)
    result.add(OURS, sides[0].ask("call", work.function, work.options or {"clock": settings.clock}))
    return result


def _import_time(work: Work, settings: Settings) -> Result:
    """Both imports are timed in one process, which leaves torch's own spread out of the difference."""
    now = f"time.{settings.clock}()"
    code = f"import time, torch; start = {now}; import paddle_compat, paddle; print({now} - start)"
    env, result = environment("ours", settings.threads), Result(work)
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    for turn in range(1 + min(settings.rounds, 5)):
        done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
        if done.returncode:
            raise SideError(done.stderr)
        if turn:  # The first writes the bytecode.
            result.add(OURS, float(done.stdout))
    return result


_KINDS: dict[str, Any] = {"time": _times, "memory": _peaks, "own": _own_figure}
