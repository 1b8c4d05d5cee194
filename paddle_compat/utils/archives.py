"""Unpacking a zip or tar file, without writing outside its folder or showing a reader half a file."""

import os
import tarfile
import tempfile
import zipfile
from pathlib import Path, PurePosixPath


def is_archive(path: str) -> bool:
    return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)


def _open(path: str) -> tarfile.TarFile | zipfile.ZipFile:
    return tarfile.open(path) if tarfile.is_tarfile(path) else zipfile.ZipFile(path)


def entries(path: str) -> list[PurePosixPath]:
    with _open(path) as archive:
        names = archive.getnames() if isinstance(archive, tarfile.TarFile) else archive.namelist()
    found = [PurePosixPath(name) for name in names]
    if outside := [entry for entry in found if entry.is_absolute() or ".." in entry.parts]:
        raise ValueError(f"{path} holds {outside[0]}, which lies outside its folder.")
    return [entry for entry in found if entry.parts]


def is_unpacked(path: str, names: list[PurePosixPath], folder: str) -> bool:
    """Whether each of the archive's files has been written since the archive was."""
    since, targets = os.stat(path).st_ctime_ns, (Path(folder, name) for name in names)
    return all(x.is_dir() or (os.path.lexists(x) and x.lstat().st_ctime_ns >= since) for x in targets)


def _move_into(source: Path, target: Path) -> None:
    for child in source.iterdir():
        if child.is_dir() and not child.is_symlink() and (target / child.name).is_dir():
            _move_into(child, target / child.name)
        else:
            os.replace(child, target / child.name)


def unpack(path: str, folder: str) -> None:
    """Other files in the folder stay."""
    os.makedirs(folder, exist_ok=True)
    with _open(path) as archive, tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder) as scratch:
        if isinstance(archive, zipfile.ZipFile):
            archive.extractall(scratch)
        else:
            try:
                archive.extractall(scratch, filter="data")
            except tarfile.FilterError as error:
                raise ValueError(f"{path} is not safe to unpack: {error}") from None
        _move_into(Path(scratch), Path(folder))
