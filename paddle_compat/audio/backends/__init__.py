"""Reading and writing sound files: WAV here, and other formats through the package paddleaudio."""

import importlib
import importlib.util
from types import ModuleType
from typing import Any

from . import wave_backend

__all__ = ["get_current_backend", "list_available_backends", "set_backend"]

_WAVE = "wave_backend"
_current = _WAVE


def list_available_backends() -> list[str]:
    if importlib.util.find_spec("paddleaudio") is None:
        return [_WAVE]
    return [*importlib.import_module("paddleaudio").backends.list_audio_backends(), _WAVE]


def get_current_backend() -> str:
    return _current


def set_backend(backend_name: str) -> None:
    global _current
    if backend_name not in (known := list_available_backends()):
        raise NotImplementedError(f"There is no audio backend {backend_name!r}, only {', '.join(known)}.")
    _current = backend_name
    if backend_name != _WAVE:
        _module().backends.set_audio_backend(backend_name)


def _module() -> ModuleType:
    return wave_backend if _current == _WAVE else importlib.import_module("paddleaudio")


def info(*args: Any, **kwargs: Any) -> Any:
    return _module().info(*args, **kwargs)


def load(*args: Any, **kwargs: Any) -> Any:
    return _module().load(*args, **kwargs)


def save(*args: Any, **kwargs: Any) -> None:
    _module().save(*args, **kwargs)
