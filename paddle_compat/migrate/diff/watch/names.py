"""Names layers as both sides would: by their paths in the largest model that holds them."""

from __future__ import annotations

import weakref
from typing import Any

from .framework import Layer, user_line, wrap
from .tape import Call, Tape


class LayerNames:
    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        #: By id, with a weak reference that tells a reused id: a layer's path, and the line that made it.
        self._paths: dict[int, tuple[Any, str]] = {}
        self._lines: dict[int, tuple[Any, Any]] = {}
        wrap(Layer, "__init__", self._made)

    def _made(self, original: Any, args: Any, kwargs: Any) -> None:
        original(*args, **kwargs)
        layer = args[0]
        self._lines[id(layer)] = weakref.ref(layer), user_line(skip_methods_of=layer)

    @staticmethod
    def _get(table: dict[int, tuple[Any, Any]], layer: Any) -> Any:
        reference, value = table.get(id(layer), (lambda: None, None))
        return value if reference() is layer else None

    def path(self, layer: Any) -> str | None:
        return self._get(self._paths, layer)

    def made(self) -> list[Any]:
        """The living layers, oldest first."""
        living = [(reference(), reference, line) for reference, line in self._lines.values()]
        self._lines = {id(layer): (reference, line) for layer, reference, line in living if layer is not None}
        return [layer for layer, _, _ in living if layer is not None]

    def adopt(self, layer: Any) -> tuple[str, Any]:
        """Name a layer that has no path yet, and the others of its model. Returns the model, and its name.

        A script may call a model's `forward` or another method, so the first layer called needn't be the model.
        """
        root, members = layer, layer.sublayers()
        inner = {id(member) for member in members}
        for other in self.made():
            if id(other) not in inner:
                others = other.sublayers()
                inner.update(map(id, others))
                if len(others) > len(members) and any(member is layer for member in others):
                    root, members = other, others
        name = self.path(root) or self.tape.numbered(type(root).__name__)
        name = name[:-2] if name.endswith("#1") else name
        for path, member in [("", root), *root.named_sublayers()]:
            if self.path(member) is None:
                self._paths[id(member)] = weakref.ref(member), f"{name}.{path}" if path else name
        return name, root

    def call(self, layer: Any, parent: Call | None, prefix: str = "call", numbered: bool = True) -> Call:
        path = self.path(layer) or type(layer).__name__
        made_at = self._get(self._lines, layer)
        key = self.tape.numbered(f"{prefix} {path}") if numbered else path
        return Call(key, path, type(layer).__name__, parent, user_line(), made_at)
