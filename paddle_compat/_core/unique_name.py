"""Generated names, such as `linear_0.w_0`. Checkpoints depend on their order."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["UniqueNameGenerator", "generate", "generate_with_ignorable_key", "guard", "switch"]


class UniqueNameGenerator:
    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self.ids: Counter[str] = Counter()

    def __call__(self, key: str) -> str:
        self.ids[key] += 1
        return f"{self.prefix}{key}_{self.ids[key] - 1}"


generator = UniqueNameGenerator()
#: The generator that was replaced, and Paddle's record of the parameters' names, which we don't keep.
Switched = tuple[UniqueNameGenerator, None]


def generate(key: str) -> str:
    """`key_0`, then `key_1`, and so on."""
    return generator(key)


generate_with_ignorable_key = generate


def switch(
    new_generator: UniqueNameGenerator | Switched | None = None, new_para_name_checker: None = None
) -> Switched:
    """Start numbering afresh, or go on from an earlier generator. Takes a whole result back too, as 1.6 did."""
    if isinstance(new_generator, tuple):
        new_generator = new_generator[0]
    global generator
    old, generator = generator, new_generator or UniqueNameGenerator()
    return old, None


@contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Number names afresh inside the block. A string becomes their prefix."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    old = switch(UniqueNameGenerator(new_generator) if isinstance(new_generator, str) else new_generator)
    try:
        yield
    finally:
        switch(old)
