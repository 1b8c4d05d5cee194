"""Paddle's download cache. Of the processes that ask for one file, one downloads it while the others wait."""

import logging
import os
import re
from functools import cache
from importlib.resources import files

from filelock import FileLock

from . import archives
from .transfer import fetch, md5file

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")
OFFLINE = "PADDLE_COMPAT_OFFLINE"

#: Toolkits import it.
logger = logging.getLogger(__name__)


class NotCachedError(FileNotFoundError, RuntimeError):
    """A file isn't in the cache, and downloads are switched off."""


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def refuse_if_offline(advice: str) -> None:
    if os.environ.get(OFFLINE, "").strip().lower() not in ("", "0", "false"):
        raise NotCachedError(f"paddle_compat downloads nothing while {OFFLINE} is set. {advice}")


@cache
def published_sums() -> dict[str, str]:
    """The MD5 sum of each weight file and data set of Paddle's, by its address."""
    lines = (files("paddle_compat") / "_formats" / "published_files.txt").read_text().splitlines()[1:]
    return {url: md5sum for md5sum, url in map(str.split, lines)}


def locked(path: str) -> FileLock:
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    return FileLock(os.path.join(folder, f".{name}.lock"))


def _is_cached(path: str, md5sum: str | None) -> bool:
    return os.path.isfile(path) and (not md5sum or md5file(path) == md5sum.lower())


def cached_file(
    url: str, folder: str, md5sum: str | None = None, name: str | None = None, fresh: bool = False
) -> str:
    """Without `md5sum`, a file in the cache is taken as it is, and a new one is held to Paddle's sum for it."""
    path = os.path.join(folder, name or url.rpartition("/")[2])
    if not fresh and _is_cached(path, md5sum):
        return path
    if not is_url(url) or os.path.basename(path) in ("", ".", ".."):
        raise ValueError(f"{url!r} is not the http or https URL of a file.")
    problem = "" if fresh or not os.path.isfile(path) else f"The cached file lacks the MD5 sum {md5sum}. "
    refuse_if_offline(f"{problem}Fetch {url} and save it as {path}.")
    with locked(path):
        if fresh or not _is_cached(path, md5sum):
            fetch(url, path, md5sum or published_sums().get(url))
    return path


def download(url: str, module_name: str, md5sum: str | None, save_name: str | None = None) -> str:
    """The copy of a dataset's file in the cache."""
    for name in filter(None, (module_name, save_name)):
        if os.path.isabs(name) or ".." in re.split(r"[/\\]", name):
            raise ValueError(f"{name!r} lies outside the cache.")
    return cached_file(url, os.path.join(DATA_HOME, module_name), md5sum, save_name)


def _download(url: str, path: str, md5sum: str | None = None, method: str = "get") -> str:
    return cached_file(url, path, md5sum)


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
    path = cached_file(url, root_dir, md5sum, fresh=not check_exist)
    return _decompress(path) if decompress and archives.is_archive(path) else path


def _decompress(fname: str) -> str:
    """Unpack an archive. Returns its one top-level entry, or a folder named after it if it has several."""
    names = archives.entries(fname)
    tops = {name.parts[0] for name in names}
    stem, suffix = os.path.splitext(fname)
    folder = os.path.dirname(fname) if len(tops) == 1 else stem if suffix else f"{stem}_unpacked"
    if not archives.is_unpacked(fname, names, folder):
        with locked(fname):
            if not archives.is_unpacked(fname, names, folder):
                archives.unpack(fname, folder or ".")
    return os.path.join(folder, *tops) if len(tops) == 1 else folder


def _get_unique_endpoints(trainer_endpoints: list[str]) -> set[str]:
    """One endpoint for each host. Toolkits use it to pick the ranks that touch the cache."""
    return set({e.partition(":")[0]: e for e in sorted(trainer_endpoints, reverse=True)}.values())
