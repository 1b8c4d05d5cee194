"""Count the kernels that we serve: as functions of `_C_ops`, and as ops of Paddle 3's programs.

    python tools/kernel_coverage.py [--list]

It reads the table of signatures, and needs no Paddle. Backward and sparse kernels are not counted.
"""

import argparse
import inspect
from typing import Literal

from paddle_compat import _C_ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.signatures import kernel, row, rows
from paddle_compat._core.state import state
from paddle_compat._formats.pir.reader import STRUCTURE
from paddle_compat._graph.binding import bind
from paddle_compat._graph.composed_kernels import COMPOSED


def lacking(name: str, form: Literal["call", "pir"], release: str) -> list[str] | None:
    """The arguments that must keep their defaults, or None if the kernel isn't served."""
    if name.removesuffix("_") in COMPOSED:
        return []
    found = kernel(name, form, release)
    binding = bind(found) if found else None
    return [argument.name for argument in binding.lacking] if binding else None


def functions(release: str) -> dict[str, list[str] | None]:
    """For each of the release's functions that we have."""
    with state.changed(level=LEVELS[release]):
        return {name: _fixed(name, release) for name in rows("call", release) if hasattr(_C_ops, name)}


def _fixed(name: str, release: str) -> list[str] | None:
    """A kernel may also be served by a public function with the same parameters."""
    if (found := lacking(name, "call", release)) is not None:
        return found
    wanted = [argument[0] for argument in row(name, "call", release)["arguments"]]
    return [] if list(inspect.signature(getattr(_C_ops, name)).parameters) == wanted else None


def program_ops() -> dict[str, bool]:
    """Whether each forward op that has a CPU kernel loads. Its form that works in place counts with it."""
    loads: dict[str, bool] = {}
    for name in rows("pir", "3.3"):
        if name.endswith("_grad") or not row(name, "pir", "3.3")["on_cpu"]:
            continue
        is_served = name in STRUCTURE or lacking(name, "pir", "3.3") is not None
        loads[name.removesuffix("_")] = loads.get(name.removesuffix("_"), True) and is_served
    return loads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--list", action="store_true", help="name what is lacking")
    shows = parser.parse_args().list
    for release in ("2.6", "3.3"):
        have = functions(release)
        taking = {name: fixed for name, fixed in have.items() if fixed is not None}
        limited = {name: fixed for name, fixed in taking.items() if fixed}
        print(
            f"_C_ops at {release}: we have {len(have)} of {len(rows('call', release))} names, and {len(taking)} "
            f"take that release's arguments. {len(limited)} refuse an option that isn't at its default."
        )
        if shows:
            print("  Absent:", *(name for name in rows("call", release) if name not in have))
            print("  Other arguments:", *(have.keys() - taking.keys()))
            print("  Options:", *(f"{name}({', '.join(fixed)})" for name, fixed in limited.items()))
    loads = program_ops()
    count = sum(loads.values())
    print(
        f"PIR at 3.3: {count} of {len(loads)} forward ops with a CPU kernel load ({count / len(loads):.1%})."
    )
    if shows:
        print("  Absent:", *(name for name, is_served in loads.items() if not is_served))


if __name__ == "__main__":
    main()
