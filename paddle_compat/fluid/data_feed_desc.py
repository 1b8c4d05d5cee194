"""The description of slot files, in protobuf's text form."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

__all__ = ["DataFeedDesc"]

#: Fields in order. A value is its text, or a nested message.
Message = list[tuple[str, Any]]


def _parsed(tokens: Iterator[str]) -> Message:
    fields: Message = []
    while (name := next(tokens, "}")) != "}":
        if (value := next(tokens, "}")) == "}":
            raise ValueError(f"The field {name!r} has no value.")
        fields.append((name, _parsed(tokens) if value == "{" else value))
    return fields


def _text(fields: Message, indent: str = "") -> str:
    return "".join(
        f"{indent}{name}: {value}\n"
        if isinstance(value, str)
        else f"{indent}{name} {{\n{_text(value, indent + '  ')}{indent}}}\n"
        for name, value in fields
    )


def _set(fields: Message, name: str, value: str) -> None:
    at = next((i for i, field in enumerate(fields) if field[0] == name), len(fields))
    fields[at : at + 1] = [(name, value)]


class DataFeedDesc:
    def __init__(self, proto_file: str) -> None:
        try:
            text = Path(proto_file).read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"{proto_file} must be saved as UTF-8 ({error}).") from None
        tokens = re.findall(r'"(?:\\.|[^"\\])*"|#.*|[{}]|[^\s:{}#]+', text)
        self._fields = _parsed(token for token in tokens if not token.startswith("#"))
        if "pipe_command" not in dict(self._fields):
            _set(self._fields, "pipe_command", '"cat"')

    def set_batch_size(self, batch_size: int) -> None:
        _set(self._fields, "batch_size", str(batch_size))

    def _mark(self, names: Sequence[str], flag: str) -> None:
        if dict(self._fields).get("name") != '"MultiSlotDataFeed"':
            raise ValueError("Only a MultiSlotDataFeed has slots.")
        slots = {
            dict(slot)["name"].strip('"'): slot for _, slot in dict(self._fields).get("multi_slot_desc", ())
        }
        for name in names:
            _set(slots[name], flag, "true")

    def set_dense_slots(self, dense_slots_name: Sequence[str]) -> None:
        self._mark(dense_slots_name, "is_dense")

    def set_use_slots(self, use_slots_name: Sequence[str]) -> None:
        self._mark(use_slots_name, "is_used")

    def desc(self) -> str:
        return _text(self._fields)
