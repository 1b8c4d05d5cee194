"""Paddle's download cache, read only: a missing file is an error that says where it belongs."""

import hashlib
import os
import tarfile
import zipfile
from pathlib import PurePosixPath

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")


class NotCachedError(FileNotFoundError, RuntimeError):
    """A file that Paddle would download isn't in the cache."""


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def md5file(fname: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(fname, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def cached_file(url: str, folder: str, md5sum: str | None = None, name: str | None = None) -> str:
    path = os.path.join(folder, name or url.rpartition("/")[2])
    if not os.path.isfile(path):
        raise NotCachedError(f"paddle_compat downloads nothing. Fetch {url} and save it as {path}.")
    if md5sum and (found := md5file(path)) != md5sum:
        raise NotCachedError(f"{path} has the MD5 sum {found}, not {md5sum}. Fetch {url} again.")
    return path


def download(url: str, module_name: str, md5sum: str | None, save_name: str | None = None) -> str:
    """The copy of a dataset's file in the cache."""
    return cached_file(url, os.path.join(DATA_HOME, module_name), md5sum, save_name)


def _check_exists_and_download(
    path: str | None, url: str, md5: str, module_name: str, download: bool = True
) -> str:
    if path and os.path.exists(path):
        return path
    if not download:
        raise ValueError(f"{path} doesn't exist, and download=False rules out the cache.")
    return cached_file(url, os.path.join(DATA_HOME, module_name), md5)


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """The copy of `url` in `root_dir`. An archive is unpacked beside itself."""
    if not is_url(url):
        raise ValueError(f"{url!r} is not a URL.")
    if not check_exist:
        raise NotCachedError(f"check_exist=False asks for a fresh copy of {url}, but nothing is downloaded.")
    path = cached_file(url, root_dir, md5sum)
    return (
        _decompress(path) if decompress and (tarfile.is_tarfile(path) or zipfile.is_zipfile(path)) else path
    )


def _decompress(fname: str) -> str:
    """Unpack an archive. Returns its one top-level entry, or a folder named after it if it has several."""
    archive = tarfile.open(fname) if tarfile.is_tarfile(fname) else zipfile.ZipFile(fname)
    with archive:
        names = archive.getnames() if isinstance(archive, tarfile.TarFile) else archive.namelist()
        paths = [PurePosixPath(name) for name in names]
        if outside := [path for path in paths if path.is_absolute() or ".." in path.parts]:
            raise ValueError(f"{fname} holds {outside[0]}, which lies outside its folder.")
        tops = {path.parts[0] for path in paths if path.parts}
        folder = os.path.dirname(fname) if len(tops) == 1 else os.path.splitext(fname)[0]
        if isinstance(archive, tarfile.TarFile):
            archive.extractall(folder, filter="data")
        else:
            archive.extractall(folder)
    return os.path.join(folder, *tops) if len(tops) == 1 else folder


def _get_unique_endpoints(trainer_endpoints: list[str]) -> set[str]:
    """One endpoint for each host. Toolkits use it to pick the ranks that touch the cache."""
    return set({e.partition(":")[0]: e for e in sorted(trainer_endpoints, reverse=True)}.values())
