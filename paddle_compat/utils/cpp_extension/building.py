"""Compiling custom ops, through torch's builder and its cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from types import ModuleType

import torch

from ..._core.state import state
from ...sysconfig import get_include
from .library import module_of

IS_WINDOWS = os.name == "nt"
CUDA_HOME = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
#: torch's builder switches these off, and `paddle::float16` needs them.
_HALF_ARITHMETIC = "-U__CUDA_NO_HALF_OPERATORS__", "-U__CUDA_NO_HALF_CONVERSIONS__"


def get_build_directory(verbose: bool = False) -> str:
    return os.environ.get("PADDLE_EXTENSION_DIR") or os.path.expanduser("~/.cache/paddle_compat_extensions")


def run_cmd(command: str, verbose: bool = False) -> bool:
    """Run a shell command, and say whether it succeeded."""
    return not subprocess.run(command, shell=True, stdout=None if verbose else subprocess.DEVNULL).returncode


def _jit_compile(file_path: str, verbose: bool = False) -> None:
    """Run a `setup.py`'s build, in its folder."""
    folder, name = os.path.split(os.path.abspath(file_path))
    command = [sys.executable, "-m", "paddle_compat", "run", "--api", state.level.name, name, "build"]
    subprocess.run(command, cwd=folder, check=True, stdout=None if verbose else subprocess.DEVNULL)


def build(
    name: str,
    sources: Sequence[str],
    flags: Sequence[str] = (),
    cuda_flags: Sequence[str] = (),
    link_flags: Sequence[str] = (),
    includes: Sequence[str] = (),
    folder: str | None = None,
    verbose: bool = False,
) -> str:
    """The path of the library. Without a GPU, `.cu` files are left out."""
    from torch.utils import cpp_extension

    if IS_WINDOWS:
        raise NotImplementedError("Custom C++ ops need GCC or Clang, so they can't be built on Windows.")
    if not name.isidentifier():
        raise ValueError(f"name must be fit for a Python module, not {name!r}.")
    if not shutil.which(compiler := cpp_extension.get_cxx_compiler().split()[0]):
        raise RuntimeError(
            f"Building {name} needs a C++ compiler, and {compiler!r} is not there. Install one, or set CXX."
        )
    sources = [os.fspath(source) for source in sources]
    if missing := [source for source in sources if not os.path.isfile(source)]:
        raise FileNotFoundError(f"{name} has no source file {missing[0]}.")
    has_cu = any(source.endswith(".cu") for source in sources)
    with_cuda = has_cu and torch.cuda.is_available()
    defines = ["-DPADDLE_WITH_CUDA"] * with_cuda
    os.makedirs(folder := os.path.join(folder or get_build_directory(), name), exist_ok=True)
    try:
        return cpp_extension.load(
            name,
            [source for source in sources if with_cuda or not source.endswith(".cu")],
            ["-O3", "-w", *defines, *flags],
            ["-O3", "--expt-relaxed-constexpr", *_HALF_ARITHMETIC, *defines, *cuda_flags],
            extra_ldflags=list(link_flags),
            extra_include_paths=[get_include(), *map(os.path.abspath, includes)],
            build_directory=folder,
            verbose=verbose,
            with_cuda=with_cuda,
            is_python_module=False,
        )
    except OSError:
        if with_cuda or not has_cu:
            raise
        return os.path.join(
            folder, f"{name}.so"
        )  # It names functions of the `.cu` files, so torch can't load it.
    except RuntimeError as error:
        raise RuntimeError(
            f"{error}\nIf a name or a header of Paddle's is missing above, it is a part of the C++ API that "
            f"paddle_compat lacks. What it has is in {get_include()}/paddle/extension.h."
        ) from None


def load(
    name: str,
    sources: Sequence[str],
    extra_cxx_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[str] | None = None,
    extra_library_paths: Sequence[str] | None = None,
    build_directory: str | None = None,
    verbose: bool = False,
) -> ModuleType:
    """Build the sources if they have changed, and give a module with a function for each of their ops."""
    link_flags = [*(extra_ldflags or ()), *(f"-L{path}" for path in extra_library_paths or ())]
    flags = extra_cxx_cflags or (), extra_cuda_cflags or (), link_flags
    return module_of(name, build(name, sources, *flags, extra_include_paths or (), build_directory, verbose))
