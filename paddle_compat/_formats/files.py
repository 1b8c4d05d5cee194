"""Opening files: atomic writes, reads that check sizes first, and naming what a wrong file really is."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import IO, Any

from .drafts import Drafts, finished

#: A path, or an open binary file such as a BytesIO.
Location = Any
_drafts: ContextVar[Drafts | None] = ContextVar("drafts", default=None)


class FormatError(ValueError):
    """A file doesn't hold what it should."""


def is_path(location: Location) -> bool:
    if isinstance(location, str | os.PathLike):
        return True
    if isinstance(location, io.BufferedIOBase):
        return False
    raise ValueError(f"path must be a file name or a BytesIO, not {type(location).__name__}.")


@contextmanager
def together(replacing: Iterable[str] = ()) -> Iterator[Drafts]:
    """The files written inside are one set, and appear at the end of the outermost such block.

    Those of `replacing` that aren't written again are removed.
    """
    with ExitStack() as stack:
        drafts = outer = _drafts.get()
        if drafts is None:
            drafts = stack.enter_context(closing(Drafts()))
            stack.callback(_drafts.reset, _drafts.set(drafts))
        drafts.replacing += map(os.path.abspath, replacing)
        yield drafts
        if outer is None:
            drafts.commit()


@contextmanager
def writing(location: Location) -> Iterator[IO[bytes]]:
    """A file that appears only once it is whole, and replaces an old one only once it is on the disk."""
    if not is_path(location):
        yield location
        return
    if not os.path.basename(location) or os.path.isdir(location):
        raise ValueError(f"path must name a file, but {os.fspath(location)!r} is a folder.")
    path = os.path.realpath(location)
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device can't be replaced.
        with open(path, "wb") as file:
            yield file
        return
    with together() as drafts, drafts.open(path) as file:
        yield file


class Source:
    """A file being read. A size that it declares is checked against its length before it is allocated."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file, self.name = file, name
        start = file.tell()
        self._end = file.seek(0, os.SEEK_END)
        file.seek(start)

    @property
    def remaining(self) -> int:
        return self._end - self.file.tell()

    def require(self, size: int) -> None:
        if not 0 <= size <= self.remaining:
            raise self.error(f"is truncated or damaged: it needs {size} more bytes, and has {self.remaining}")

    def read(self, size: int) -> bytes:
        self.require(size)
        return self.file.read(size)

    def peek(self, size: int) -> bytes:
        """Up to `size` bytes, without moving on."""
        data = self.file.read(size)
        self.file.seek(-len(data), os.SEEK_CUR)
        return data

    def readline(self) -> bytes:
        return self.file.readline()

    def error(self, predicate: str) -> FormatError:
        return FormatError(f"{self.name} {predicate}.")


@contextmanager
def reading(location: Location) -> Iterator[Source]:
    """A file that is neither empty nor one of the things that a failed download leaves."""
    if is_path(location):
        with finished(os.fspath(location)) as file:
            yield _checked(Source(file, os.fspath(location)))
    else:
        yield _checked(Source(location, "The buffer"))


_TORCH_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")


def _checked(source: Source) -> Source:
    head = source.peek(512)
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not head:
        rewind = " from its position on. Call seek(0) first" if source.file.tell() else ""
        raise source.error(f"is empty{rewind}")
    if head.startswith(b"version https://git-lfs"):
        raise source.error("is a Git LFS pointer, not the file itself. Run `git lfs pull`")
    if text.startswith((b"<!doctype", b"<html", b"<?xml", b"<head")):
        raise source.error("is an HTML or XML page, such as a failed download leaves. Fetch it again")
    if (head.startswith(b"PK\x03\x04") and b"data.pkl" in head) or _TORCH_MAGIC in head[:24]:
        raise source.error("is a torch checkpoint. Read it with torch.load")
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b\x08")) or head[257:263] in (b"ustar\0", b"ustar "):
        raise source.error("is an archive. Unpack it first")
    if head.startswith(b"\x93NUMPY"):
        raise source.error("is a NumPy array. Read it with numpy.load")
    if head[4:10] == b'\0\0\0\0{"':
        raise source.error("is a safetensors file. Read it with the safetensors package")
    return source
