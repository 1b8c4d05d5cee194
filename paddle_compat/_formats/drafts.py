"""Replacing a set of files so that a kill or an error never leaves old and new ones side by side.

The new files are written whole in a hidden folder. Then each old file gives way to a short note, which no loader
takes for data, and only then does each note give way to its new file.
"""

import errno
import os
import re
import secrets
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

#: How a note starts. The first byte is no pickle's opcode, and no protobuf field's tag.
_NOTE = b"\x07Unfinished save. "
_HIDDEN = re.compile(r"\.([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{12}\.saving|\.[0-9a-f]{16}\.saving")
#: In a hidden folder: the files that the save replaces. It is written once every new one is whole.
_TARGETS = ".targets"
#: The seconds after which a save is taken for dead, where its process can't be asked.
_ABANDONED = 24 * 3600
#: A folder with more entries is cleared once in a process, not at each save.
_CROWD = 1000
_crowded: set[str] = set()


class UnfinishedSaveError(ValueError):
    """A file belongs to a set whose replacement was cut short."""


class _Draft(NamedTuple):
    path: str
    #: The old file can't be replaced by another, so it is written over.
    in_place: bool


class Drafts:
    """Files that take their places together, at `commit`."""

    def __init__(self) -> None:
        self._drafts: dict[str, _Draft] = {}
        #: Files of the old set, which go if the new one lacks them.
        self.replacing: list[str] = []
        #: The hidden folder for each folder that is written to.
        self._hidden: dict[str, str] = {}

    @contextmanager
    def open(self, target: str) -> Iterator[IO[bytes]]:
        exists = os.path.exists(target)
        if exists:
            _require_writable(target)
        folder, name = os.path.split(target)
        os.makedirs(folder, exist_ok=True)
        is_shut = not os.access(folder, os.W_OK)
        if is_shut and not exists:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), target)
        path = os.path.join(self._hidden_for(folder, tempfile.gettempdir() if is_shut else folder), name)
        with open(path, "wb") as file:
            yield file
            if exists:  # A new file risks nothing, and the disk may take ten times as long.
                _flush(file)
        self._drafts[target] = _Draft(path, exists and (is_shut or not _inherit(target, path)))

    def commit(self) -> None:
        stale = [p for p in self.replacing if os.path.isfile(p) and os.path.realpath(p) not in self._drafts]
        for path in stale:
            _require_writable(path)
            _require_writable(os.path.dirname(path))
        note = self._note(stale)
        if len(self._drafts) + len(stale) > 1 or any(draft.in_place for draft in self._drafts.values()):
            self._post(note)
        for path in stale:
            with suppress(FileNotFoundError):
                os.remove(path)
        for target, draft in self._drafts.items():
            if draft.in_place:
                _copy_over(draft.path, target, len(note))
            else:
                os.replace(draft.path, target)

    def close(self) -> None:
        for hidden in self._hidden.values():
            _remove(hidden)
            _clear(os.path.dirname(hidden))  # What an unfinished save kept may now have been replaced.

    def _hidden_for(self, folder: str, parent: str) -> str:
        if folder not in self._hidden:
            _clear(parent)
            path = os.path.join(parent, f".{_machine()}-{os.getpid()}-{secrets.token_hex(6)}.saving")
            os.mkdir(path, 0o700)
            self._hidden[folder] = path
        return self._hidden[folder]

    def _note(self, stale: list[str]) -> bytes:
        steps = [f"copy the files in {hidden} into {folder}" for folder, hidden in self._hidden.items()]
        steps += [f"delete {path}" for path in stale]
        return _NOTE + os.fsencode(f"The new set is whole. To finish the save, {', and '.join(steps)}.\0")

    def _post(self, note: bytes) -> None:
        """Put the note in every file's place. All that needs room on the disk comes first."""
        notes: dict[str, str] = {}
        for target, draft in self._drafts.items():
            if not draft.in_place:
                notes[target] = os.path.join(os.path.dirname(draft.path), f".note{len(notes)}")
                with open(notes[target], "wb") as file:
                    file.write(note)
        for hidden in self._hidden.values():
            with open(os.path.join(hidden, _TARGETS), "wb") as file:
                file.write(b"\0".join(map(os.fsencode, self._drafts)))
        for target in self._drafts:
            if target in notes:
                os.replace(notes[target], target)
            else:
                with open(target, "r+b") as file:
                    file.write(note)
                    _flush(file)


def _flush(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def _require_writable(path: str) -> None:
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only, so nothing was saved", path)


def _inherit(old: str, new: str) -> bool:
    """Give `new` the owner and permissions of `old`. False if it can't take that file's place."""
    wanted, own = os.stat(old), os.stat(new)
    if (wanted.st_uid, wanted.st_gid) != (own.st_uid, own.st_gid):
        try:
            os.chown(new, wanted.st_uid, wanted.st_gid)
        except OSError:
            return False
    with suppress(PermissionError):  # Some file systems have one mode for all.
        shutil.copystat(old, new)
        os.utime(new)
    return not os.path.ismount(old)


def _copy_over(draft: str, target: str, note_size: int) -> None:
    """The head goes last, so the file is a note until it is whole."""
    with open(draft, "rb") as source, open(target, "r+b") as file:
        head = source.read(note_size)
        file.truncate(note_size)
        file.seek(note_size)
        shutil.copyfileobj(source, file)
        _flush(file)
        file.seek(0)
        file.write(head)
        file.truncate(source.tell())
        _flush(file)


def _machine() -> str:
    """The same for processes that see each other's ids."""
    space = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return f"{zlib.crc32(f'{socket.gethostname()} {space}'.encode()):08x}"


def _has_ended(hidden: re.Match[str]) -> bool:
    if os.name == "posix" and hidden[1] == _machine():
        try:
            os.kill(int(hidden[2]), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False


def _clear(folder: str) -> None:
    """Remove what killed saves have left."""
    if folder in _crowded or not os.access(folder, os.R_OK):
        return
    names = os.listdir(folder)
    if len(names) > _CROWD:
        _crowded.add(folder)
    for hidden in filter(None, map(_HIDDEN.fullmatch, names)):
        path = os.path.join(folder, hidden[0])
        with suppress(OSError):  # It may be another user's, or be gone by now.
            if _has_ended(hidden) or time.time() - os.lstat(path).st_mtime > _ABANDONED:
                _remove(path)


def _remove(hidden: str) -> None:
    """While a note still points to it, it holds the only whole set, and stays."""
    if os.path.isfile(hidden):
        return os.remove(hidden)
    if os.path.isfile(listing := os.path.join(hidden, _TARGETS)):
        with open(listing, "rb") as file:
            targets = file.read().split(b"\0")
        if any(os.path.basename(hidden) in _note_at(os.fsdecode(target)) for target in targets):
            return
    shutil.rmtree(hidden, ignore_errors=True)


def _note_at(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return _note_in(file)


def _note_in(file: IO[bytes]) -> str:
    if file.seekable():
        if file.read(len(_NOTE)) == _NOTE:
            return os.fsdecode(file.read(1 << 20).partition(b"\0")[0]) or " "
        file.seek(0)
    return ""


@contextmanager
def finished(path: str) -> Iterator[IO[bytes]]:
    """Open a file to read. A save that is replacing it just now, as another rank's may be, gets a second to end."""
    for _ in range(50):
        with open(path, "rb") as file:
            if not (note := _note_in(file)):
                yield file
                return
        if (hidden := _HIDDEN.search(note)) and _has_ended(hidden):
            break
        time.sleep(0.02)
    raise UnfinishedSaveError(f"{path} is part of a save that was interrupted, or is still under way. {note}")


def files_in(folder: str) -> list[str]:
    """The files at any depth, by their paths from `folder`, without those of unfinished saves."""
    paths = (os.path.join(root, name) for root, _, names in os.walk(folder) for name in names)
    found = (os.path.relpath(path, folder).replace(os.sep, "/") for path in paths)
    return sorted(path for path in found if not _HIDDEN.search(path))
