"""A statement's words. Macros that programs register work on these."""

import re
from enum import Enum
from typing import NamedTuple


class TokenType(Enum):
    RARROW = "->"
    EQUAL = "="
    COLON = ":"
    COMMA = ","
    LBRACKET = r"\["
    RBRACKET = r"\]"
    NUMBER = r"\d+"
    STRING = "\"[^\"]*\"|'[^']*'"
    IDENTIFIER = r"[A-Za-z_][\w.$*^]*"


class Token(NamedTuple):
    type: TokenType
    value: str


_WORD = re.compile("|".join(f"(?P<{kind.name}>{kind.value})" for kind in TokenType) + r"|\S", re.ASCII)


def tokenize(statement: str) -> list[Token]:
    tokens = []
    for word in _WORD.finditer(statement):
        if word.lastgroup is None:
            raise ValueError(f"The statement {statement!r} can't hold {word[0]!r}.")
        tokens.append(Token(TokenType[word.lastgroup], word[0]))
    return tokens
