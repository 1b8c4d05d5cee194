"""Models that a folder or a repository publishes through its `hubconf.py`."""

import builtins
import importlib.util
import os
import re
import sys
import tempfile
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ._core.checks import check_choice, check_type
from .utils import download

__all__ = ["help", "list", "load"]

HUB_DIR = os.path.expanduser(os.path.join("~", ".cache", "paddle", "hub"))
_ARCHIVES = {
    "github": "https://github.com/{}/archive/{}.zip",
    "gitee": "https://gitee.com/{}/repository/archive/{}.zip",
}


def _folder(repo_dir: str, source: str, force_reload: bool) -> str:
    check_choice(source, "source", ("github", "gitee", "local"))
    if source == "local":
        return os.fspath(repo_dir)
    repository, _, branch = repo_dir.partition(":")
    branch = branch or ("main" if source == "github" else "master")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
        raise ValueError(f"repo_dir must be OWNER/NAME or OWNER/NAME:BRANCH, not {repo_dir!r}.")
    folder = os.path.join(HUB_DIR, re.sub(r"[/\\]", "_", f"{repository}_{branch}"))
    if force_reload or not os.path.isdir(folder):
        download.refuse_if_offline(
            f"Clone {repository} ({branch}) from {source} to {folder} "
            "and leave force_reload off, or pass its folder with source='local'."
        )
        with download.locked(folder):
            if force_reload or not os.path.isdir(folder):
                _fetch(_ARCHIVES[source].format(repository, branch), folder)
    return folder


def _fetch(url: str, folder: str) -> None:
    with tempfile.TemporaryDirectory(prefix=".downloading-", dir=HUB_DIR) as scratch:
        unpacked = download.get_path_from_url(url, os.path.join(scratch, "new"))
        if not os.path.isdir(unpacked):
            raise RuntimeError(f"{url} is not the archive of a repository.")
        if os.path.isdir(folder):
            os.replace(folder, os.path.join(scratch, "old"))
        os.replace(unpacked, folder)


def _hubconf(repo_dir: str, source: str, force_reload: bool) -> ModuleType:
    folder = _folder(repo_dir, source, force_reload)
    path = os.path.join(folder, "hubconf.py")
    if not os.path.isfile(path):
        raise RuntimeError(f"There is no hubconf.py in {folder}.")
    spec: Any = importlib.util.spec_from_file_location("hubconf", path)
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(folder)
    return module


def _entry(module: ModuleType, model: str) -> Callable[..., Any]:
    check_type(model, "model", str)
    if not callable(getattr(module, model, None)):
        raise RuntimeError(f"{module.__file__} has no function {model!r}.")
    return getattr(module, model)


def list(repo_dir: str, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    names = vars(_hubconf(repo_dir, source, force_reload))
    return sorted(name for name, value in names.items() if callable(value) and not name.startswith("_"))


def help(repo_dir: str, model: str, source: str = "github", force_reload: bool = False) -> str | None:
    return _entry(_hubconf(repo_dir, source, force_reload), model).__doc__


def load(repo_dir: str, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any) -> Any:
    module = _hubconf(repo_dir, source, force_reload)
    if missing := [
        name for name in getattr(module, "dependencies", ()) if not importlib.util.find_spec(name)
    ]:
        raise RuntimeError(f"{module.__file__} needs packages that aren't installed: {', '.join(missing)}.")
    return _entry(module, model)(**kwargs)
