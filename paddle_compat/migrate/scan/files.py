"""Finding the files to scan, and reading text in the encodings that people save it in."""

import codecs
import fnmatch
import io
import json
import os
import tokenize
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["script", "notebook", "model", "requirements"]

#: In bytes. A notebook's size is mostly its pictures.
LIMITS: dict[Kind, int] = {
    "script": 5 << 20,
    "notebook": 200 << 20,
    "model": 200 << 20,
    "requirements": 1 << 20,
}
#: The names under which programs import Paddle.
ROOTS = ("paddle", "paddle_compat")
_SUFFIXES: dict[str, Kind] = {".py": "script", ".pyw": "script", ".ipynb": "notebook", ".pdmodel": "model"}
_WEIGHTS = (".pdparams", ".pdiparams", ".pdopt")
_OTHERS_CODE = ("__pycache__", "node_modules", "site-packages")


class Unreadable(ValueError):
    """A file can't be scanned. The message is a predicate, such as "is not text"."""


class Location(NamedTuple):
    file: str
    #: In a notebook, counted from 1 over cells of every kind.
    cell: int | None = None
    line: int | None = None

    def __str__(self) -> str:
        return (
            self.file + (f":cell {self.cell}" if self.cell else "") + (f":{self.line}" if self.line else "")
        )


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(64)
    except OSError:
        return b""


def kind_of(path: Path) -> Kind | None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    if name == "__model__" or (name == "model" and path.with_name("params").is_file()):
        return "model"
    if suffix == ".json" and (path.with_suffix(".pdiparams").exists() or b'"base_code"' in _head(path)):
        return "model"
    return "requirements" if fnmatch.fnmatch(name, "*requirements*.txt") else None


def files_under(path: Path, excluded: Sequence[str], failures: list[OSError]) -> Iterator[tuple[Path, Kind]]:
    """A file that is named is always read. A folder's hidden folders and environments are left out."""
    if not path.is_dir():
        is_paddles = path.suffix.lower() in _WEIGHTS or path.suffix.lower() == ".json"
        yield path, kind_of(path) or ("model" if is_paddles else "script")
        return

    def is_wanted(entry: Path) -> bool:
        spellings = (entry.name, entry.as_posix(), entry.relative_to(path).as_posix())
        patterns = (Path(pattern).as_posix() for pattern in excluded)
        return not (entry.name.startswith(".") or any(fnmatch.filter(spellings, p) for p in patterns))

    seen = set()
    for folder, folders, names in os.walk(path, onerror=failures.append, followlinks=True):
        real = os.path.realpath(folder)
        is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
        if real in seen or (is_environment and Path(folder) != path):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if f not in _OTHERS_CODE and is_wanted(Path(folder, f)))
        for file in (Path(folder, name) for name in sorted(names)):
            if file.is_file() and (kind := kind_of(file)) and is_wanted(file):
                yield file, kind


def read_bytes(path: Path, kind: Kind) -> bytes:
    with path.open("rb") as file:
        data = (
            file.read(LIMITS[kind] + 1) if not path.is_file() or path.stat().st_size <= LIMITS[kind] else None
        )
    if data is None or len(data) > LIMITS[kind]:
        raise Unreadable(f"is larger than the limit of {LIMITS[kind] >> 20} MB for a {kind} file")
    return data


def _declared(data: bytes) -> str:
    """Python refuses first lines that aren't UTF-8, so only their ASCII is shown to it."""
    try:
        return tokenize.detect_encoding(io.BytesIO(data[:1000].decode("ascii", "ignore").encode()).readline)[
            0
        ]
    except SyntaxError:
        return "utf-8"


def decode(data: bytes) -> str:
    """Text with `\\n` line ends. A declared encoding may be wrong, so the usual ones are tried after it."""
    # JSON's rule tells UTF-8, 16 and 32 apart, with or without a byte order mark.
    for encoding in (json.detect_encoding(data), _declared(data), "gb18030", "latin-1"):
        try:
            text = data.removeprefix(codecs.BOM_UTF8).decode(encoding)
        except (ValueError, LookupError):
            continue
        break
    if text.startswith("version https://git-lfs"):
        raise Unreadable("is a Git LFS pointer, not the file itself. Run `git lfs pull`")
    text = text.rstrip("\0\x1a").lstrip("\ufeff")
    if "\0" in text:
        raise Unreadable("is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")
