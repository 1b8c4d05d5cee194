"""One interface to the local disk and to HDFS, for checkpoints and data lists."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any


class ExecuteError(Exception):
    """A `hadoop` command failed."""


class FSShellCmdAborted(ExecuteError):
    pass


class FSTimeOut(Exception):
    """A `hadoop` command went on failing for the client's `time_out`."""


class FSFileExistsError(Exception):
    pass


class FSFileNotExistsError(Exception):
    pass


def _abstract(self: "FS", *paths: Any, **options: Any) -> Any:
    raise NotImplementedError(f"{type(self).__name__} does not have this operation.")


class FS:
    """`ls_dir` gives the names of a folder's folders and those of its files."""

    ls_dir = is_file = is_dir = is_exist = mkdirs = delete = rename = mv = touch = cat = _abstract
    upload = upload_dir = download = need_upload_download = list_dirs = _abstract


class _Common(FS):
    _create = _abstract

    def list_dirs(self, fs_path: str) -> list[str]:
        return self.ls_dir(fs_path)[0]

    def touch(self, fs_path: str, exist_ok: bool = True) -> None:
        if not self.is_exist(fs_path):
            self._create(fs_path)
        elif not exist_ok:
            raise FSFileExistsError(f"{fs_path} already exists.")

    def _require(self, path: str) -> None:
        if not self.is_exist(path):
            raise FSFileNotExistsError(f"{path} does not exist.")

    def _move(self, source: str, target: str, overwrite: bool) -> None:
        self._require(source)
        if self.is_exist(target):
            if not overwrite:
                raise FSFileExistsError(f"{target} already exists.")
            if Path(os.path.abspath(source)).is_relative_to(os.path.abspath(target)):
                raise ValueError(f"To overwrite {target} would delete {source}.")
            self.delete(target)
        self.rename(source, target)


class LocalFS(_Common):
    def ls_dir(self, fs_path: str) -> tuple[list[str], list[str]]:
        entries = sorted(Path(fs_path).iterdir()) if self.is_exist(fs_path) else []
        return [x.name for x in entries if x.is_dir()], [x.name for x in entries if not x.is_dir()]

    def is_exist(self, fs_path: str) -> bool:
        return os.path.exists(fs_path)

    def is_file(self, fs_path: str) -> bool:
        return os.path.isfile(fs_path)

    def is_dir(self, fs_path: str) -> bool:
        return os.path.isdir(fs_path)

    def mkdirs(self, fs_path: str) -> None:
        assert not self.is_file(fs_path), f"{fs_path} is a file."
        os.makedirs(fs_path, exist_ok=True)

    def delete(self, fs_path: str) -> None:
        if self.is_dir(fs_path) and not os.path.islink(fs_path):
            shutil.rmtree(fs_path)
        elif os.path.lexists(fs_path):
            os.remove(fs_path)

    def rename(self, fs_src_path: str, fs_dst_path: str) -> None:
        os.rename(fs_src_path, fs_dst_path)

    def mv(self, src_path: str, dst_path: str, overwrite: bool = False, test_exists: bool = False) -> None:
        """As in Paddle, both paths are tested whatever `test_exists` says."""
        self._move(src_path, dst_path, overwrite)

    def _create(self, fs_path: str) -> None:
        Path(fs_path).touch()

    def need_upload_download(self) -> bool:
        return False


class HDFSClient(_Common):
    """Runs `hadoop_home/bin/hadoop fs`, with no shell. A command that fails is tried again every
    `sleep_inter` milliseconds, for `time_out` milliseconds."""

    def __init__(
        self,
        hadoop_home: str,
        configs: Mapping[str, Any] | None,
        time_out: int = 300000,
        sleep_inter: int = 1000,
    ) -> None:
        settings = [f"-D{key}={value}" for key, value in (configs or {}).items()]
        self._command = [os.path.join(hadoop_home, "bin", "hadoop"), "fs", *settings]
        self._patience, self._pause = time_out / 1000, sleep_inter / 1000

    def _run(self, action: str, *paths: Any) -> str | None:
        """The command's output, or None where `-test` answers no."""
        words = [*action.split(), *(f"./{x}" if x.startswith("-") else x for x in map(os.fspath, paths))]
        deadline = time.monotonic() + self._patience
        while True:
            try:
                done = subprocess.run([*self._command, *words], capture_output=True, text=True, check=False)
            except OSError as error:
                raise ExecuteError(f"hadoop_home has no program {self._command[0]}: {error}") from None
            # `-test` exits with 1 both for no and for a cluster that it can't reach.
            complains = any(line.startswith(("test:", "-test:")) for line in done.stderr.splitlines())
            if done.returncode == 0 or (words[0] == "-test" and done.returncode == 1 and not complains):
                return None if done.returncode else done.stdout
            # The settings are left out, since they hold passwords.
            message = (
                f"hadoop fs {' '.join(words)} ended with status {done.returncode}: {done.stderr[-1000:]}"
            )
            if done.returncode in (134, -6):
                raise FSShellCmdAborted(message)
            if "File exists" in done.stderr:
                raise FSFileExistsError(message)
            if time.monotonic() + self._pause > deadline:
                raise FSTimeOut(message)
            time.sleep(self._pause)

    def _listing(self, *paths: str) -> list[list[str]]:
        """The eight columns of each entry. The last is its path, which may have spaces."""
        rows = (line.split(maxsplit=7) for line in (self._run("-ls", *paths) or "").splitlines())
        return [row for row in rows if len(row) == 8 and row[4].isdigit()]

    def ls_dir(self, fs_path: str) -> tuple[list[str], list[str]]:
        rows = self._listing(fs_path) if self.is_exist(fs_path) else []
        entries = [(row[0].startswith("d"), row[7].rpartition("/")[2]) for row in rows]
        return [name for is_dir, name in entries if is_dir], [name for is_dir, name in entries if not is_dir]

    def list_files_info(self, path_list: Sequence[str]) -> list[dict[str, Any]]:
        return (
            [{"path": row[7], "size": int(row[4])} for row in self._listing(*path_list)] if path_list else []
        )

    def is_exist(self, fs_path: str) -> bool:
        return self._run("-test -e", fs_path) is not None

    def is_dir(self, fs_path: str) -> bool:
        return self._run("-test -d", fs_path) is not None

    def is_file(self, fs_path: str) -> bool:
        return self.is_exist(fs_path) and not self.is_dir(fs_path)

    def mkdirs(self, fs_path: str) -> None:
        if not self.is_exist(fs_path):
            self._run("-mkdir -p", fs_path)

    def delete(self, fs_path: str) -> None:
        if self.is_exist(fs_path):
            self._run("-rm -r", fs_path)

    def rename(self, fs_src_path: str, fs_dst_path: str) -> None:
        self._run("-mv", fs_src_path, fs_dst_path)

    def mv(
        self, fs_src_path: str, fs_dst_path: str, overwrite: bool = False, test_exists: bool = True
    ) -> None:
        if test_exists or overwrite:
            self._move(fs_src_path, fs_dst_path, overwrite)
        else:
            self.rename(fs_src_path, fs_dst_path)

    def _create(self, fs_path: str) -> None:
        self._run("-touchz", fs_path)

    def cat(self, fs_path: str) -> str:
        """A file's lines, or an empty string if it isn't a file."""
        return (self._run("-cat", fs_path) or "").removesuffix("\n") if self.is_file(fs_path) else ""

    def _copy_each(self, action: str, sources: Sequence[Any], target: str, at_once: int) -> None:
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda source: self._run(action, source, target), sources))

    def upload(
        self, local_path: str, fs_path: str, multi_processes: int = 5, overwrite: bool = False
    ) -> None:
        """Copy a file, or a folder's contents. `overwrite` first makes an existing `fs_path` an empty folder."""
        LocalFS()._require(local_path)
        sources = sorted(Path(local_path).iterdir()) if os.path.isdir(local_path) else [local_path]
        replaces = overwrite and bool(sources) and self.is_exist(fs_path)
        if replaces:
            self.delete(fs_path)
        if replaces or os.path.isdir(local_path):
            self.mkdirs(fs_path)
        self._copy_each("-put", sources, fs_path, multi_processes)

    def upload_dir(self, local_dir: str, dest_dir: str, overwrite: bool = False) -> None:
        """Copy a folder into `dest_dir`, under its own name."""
        LocalFS()._require(local_dir)
        if overwrite:
            self.delete(f"{dest_dir.rstrip('/')}/{os.path.basename(os.path.abspath(local_dir))}")
        self.mkdirs(dest_dir)
        self._run("-put", os.path.abspath(local_dir), dest_dir)

    def download(
        self, fs_path: str, local_path: str, multi_processes: int = 5, overwrite: bool = False
    ) -> None:
        """Copy a file, or a folder's contents."""
        self._require(fs_path)
        sources = [fs_path]
        if self.is_dir(fs_path):
            os.makedirs(local_path, exist_ok=True)
            sources = [f"{fs_path}/{name}" for names in self.ls_dir(fs_path) for name in names]
        self._copy_each("-get -f" if overwrite else "-get", sources, local_path, multi_processes)

    def need_upload_download(self) -> bool:
        return True
