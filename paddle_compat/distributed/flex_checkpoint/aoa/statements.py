"""Reading statements, and spelling out their patterns and shorthands as plain splits, joins and renamings."""

import itertools
import math
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...._core.checks import require
from .lexer import TokenType, tokenize

_FUSIONS = ("fused_qkv", "fused_qkv_old", "fused_ffn")
_PLACEHOLDER = re.compile(r"\$(?:LAYER_ID_OFFSET|LAYER_ID|EXPERT_ID)")
_LONGEST_RANGE = 100_000


class Statement(NamedTuple):
    left: list[str]
    right: list[str]
    options: dict[str, str]


def _numbers(pattern: str, names: Collection[str]) -> dict[str, list[int]]:
    """The numbers that each placeholder of `pattern` stands for among `names`."""
    holes = _PLACEHOLDER.findall(pattern)
    regex = re.compile(r"(\d+)".join(map(re.escape, _PLACEHOLDER.split(pattern.removesuffix("^T")))))
    found = [match.groups() for name in names if (match := regex.fullmatch(name))]
    return {hole: sorted({int(numbers[i]) for numbers in found}) for i, hole in enumerate(holes)}


def with_ids(text: str, sources: Collection[str], reverse: bool) -> Iterator[str]:
    """A statement for each layer and expert that the sources have. `$LAYER_ID_OFFSET` is one less on the right."""
    left, arrow, right = text.partition("->")
    patterns = [
        token.value for token in tokenize(right if reverse else text) if _PLACEHOLDER.search(token.value)
    ]
    numbers = _numbers(patterns[0], sources) if patterns else {}
    for values in itertools.product(*numbers.values()):
        ids = dict(zip(numbers, values))
        lowered = {hole: value - hole.endswith("OFFSET") for hole, value in ids.items()}
        yield _filled(left, ids) + arrow + _filled(right, lowered)


def _filled(text: str, ids: dict[str, int]) -> str:
    return _PLACEHOLDER.sub(lambda hole: str(ids.get(hole[0], hole[0])), text)


def _names(word: str, known: Collection[str]) -> list[str]:
    """`a[0:2]` is `a_0, a_1`, and `a.*.b` is every such name that is known, in order of its number."""
    if found := re.fullmatch(r"(.+)\[(\d+):(\d+)\]", word):
        require(int(found[3]) <= _LONGEST_RANGE, f"The range in {word} is longer than {_LONGEST_RANGE}.")
        return [f"{found[1]}_{i}" for i in range(int(found[2]), int(found[3]))]
    if "*" in word:
        pattern = word.replace("*", "$LAYER_ID", 1)
        return [_filled(pattern, {"$LAYER_ID": i}) for i in _numbers(pattern, known).get("$LAYER_ID", [])]
    return [word]


def parse(text: str, sources: Collection[str], targets: Collection[str]) -> Statement:
    statement, words = Statement([], [], {}), [[""]]
    for token in tokenize(text):
        if token.type is TokenType.RARROW:
            words.append([""])
        elif token.type is TokenType.COMMA:
            words[-1].append("")
        else:
            words[-1][-1] += token.value
    require(len(words) == 2, f"The statement {text!r} must have one arrow.")
    for names, known, side in zip(statement[:2], (sources, targets), words):
        for word in filter(None, side):
            option, equals, value = word.partition("=")
            if equals or word in _FUSIONS:
                statement.options[option] = value.strip("\"'")
            else:
                names += _names(word, known)
    counts = len(statement.left), len(statement.right)
    require(min(counts) == 1, f"The statement {text!r} needs one name on one side, and some on the other.")
    return statement


def _regrouped(statement: Statement, fusion: str, left_split: int, right_split: int) -> Iterator[Statement]:
    """A fused weight is a run of blocks, each with its share of the queries, keys and values, or gate and up.

    `fused_qkv` has a block for each key head, and the others one for each rank that splits the weight.
    """
    options, axis = statement.options, {"axis": statement.options.get("axis", "1")}
    if fusion == "fused_ffn":
        counts = [math.lcm(left_split, right_split)] * 2
    else:
        heads, groups = int(options.get("num_heads", 0)), int(options.get("num_key_value_groups", 0))
        require(
            0 < groups <= heads <= _LONGEST_RANGE and heads % groups == 0,
            f"{fusion} needs num_heads, and a num_key_value_groups that divides it.",
        )
        counts = [heads, groups, groups]
        if fusion == "fused_qkv":
            left_split = right_split = groups
    pieces = [
        [f"{statement.left[0]} piece {kind} {i}" for i in range(count)] for kind, count in enumerate(counts)
    ]

    def of_each(names: list[str], blocks: int) -> Iterator[tuple[str, list[str]]]:
        require(len(names) in (1, len(counts)), f"{fusion} joins {len(counts)} tensors, not {len(names)}.")
        if len(names) > 1:
            return zip(names, pieces)
        require(
            counts[-1] % blocks == 0, f"{blocks} ranks can't share the {counts[-1]} key heads of {names[0]}."
        )
        shares = (
            own[b * len(own) // blocks : (b + 1) * len(own) // blocks]
            for b in range(blocks)
            for own in pieces
        )
        return zip(names, [list(itertools.chain(*shares))])

    yield from (Statement([name], own, axis) for name, own in of_each(statement.left, left_split))
    yield from (Statement(own, [name], axis) for name, own in of_each(statement.right, right_split))


def plain(statement: Statement, left_split: int, right_split: int) -> Iterator[Statement]:
    """The same, without `^T` and fusions. The splits are how many ranks share each side's first tensor."""
    for name in statement.left:
        if name.endswith("^T"):
            yield Statement([name.removesuffix("^T")], [name], {"permute": "[]"})
    fusion = next((name for name in _FUSIONS if name in statement.options), None)
    yield from _regrouped(statement, fusion, left_split, right_split) if fusion else [statement]
