"""Nested dicts as protobuf's text format."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*|[{}]|[^\s:{}]+""")


def lines_of(message: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in message.items():
        if isinstance(value, dict):
            yield from (f"{indent}{name} {{", *lines_of(value, indent + "  "), f"{indent}}}")
        else:
            items = value if isinstance(value, list) else [value]
            yield from (f"{indent}{name}: {json.dumps(item, ensure_ascii=False)}" for item in items)


def parse(text: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A field is repeated if its default is a list."""
    return _message((token for token in _TOKEN.findall(text) if token[0] != "#"), defaults)


def _message(tokens: Iterator[str], defaults: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in iter(lambda: next(tokens, "}"), "}"):
        token = next(tokens, None)
        if token is None:
            raise ValueError(f"The field {name!r} has no value.")
        if token == "{":
            fields[name] = _message(tokens, defaults.get(name, {}))
            continue
        value = (
            {"true": True, "false": False}.get(token, token)
            if token[0].isalpha()
            else ast.literal_eval(token)
        )
        fields[name] = [*fields.get(name, ()), value] if isinstance(defaults.get(name), list) else value
    return fields
