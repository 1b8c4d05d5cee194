"""Custom ops in a `setup.py`. What is installed is their library, and a module that loads it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import setuptools
from setuptools.command.build_ext import build_ext

from .building import build

_LOADER = """import os

from paddle_compat.utils.cpp_extension.library import functions_of

globals().update(functions_of(os.path.join(os.path.dirname(__file__), {library!r})))
"""


def CppExtension(
    sources: Sequence[str], *args: Any, name: str = "", verbose: bool = False, **kwargs: Any
) -> setuptools.Extension:
    """`extra_compile_args` is a list, or has one under "cxx" and one under "nvcc"."""
    flags = kwargs.pop("extra_compile_args", None) or []
    extension: Any = setuptools.Extension(name, list(sources), *args, **kwargs)
    extension.extra_compile_args = flags if isinstance(flags, dict) else {"cxx": flags}
    return extension


CUDAExtension = CppExtension


class BuildExtension(build_ext):
    @classmethod
    def with_options(cls, **options: Any) -> type["BuildExtension"]:
        """The options only choose among names and folders for the library, which the module finds by itself."""
        return cls

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + "_pd_.so"

    def build_extension(self, ext: Any) -> None:
        defines = [f"-D{name}" if value is None else f"-D{name}={value}" for name, value in ext.define_macros]
        cxx, nvcc = ([*defines, *ext.extra_compile_args.get(key, ())] for key in ("cxx", "nvcc"))
        links = [*ext.extra_objects, *ext.extra_link_args, *(f"-L{path}" for path in ext.library_dirs)]
        links += [f"-l{library}" for library in ext.libraries]
        built = build(
            ext.name.rpartition(".")[2], ext.sources, cxx, nvcc, links, ext.include_dirs, self.build_temp
        )
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        self.copy_file(built, str(target))

    def run(self) -> None:
        super().run()
        for ext in self.extensions:
            library = Path(self.get_ext_fullpath(ext.name))
            loader = library.with_name(f"{ext.name.rpartition('.')[2]}.py")
            loader.write_text(_LOADER.format(library=library.name))


def setup(*, name: str, ext_modules: Any = (), cmdclass: dict[str, Any] | None = None, **attrs: Any) -> None:
    """`setuptools.setup` for one extension, which takes the name `name`."""
    extensions = list(ext_modules) if isinstance(ext_modules, list | tuple) else [ext_modules]
    if len(extensions) != 1:
        raise ValueError(
            f"ext_modules must be one extension, which may have many ops, not {len(extensions)}."
        )
    extensions[0].name = name
    commands = {"build_ext": BuildExtension} | (cmdclass or {})
    setuptools.setup(name=name, ext_modules=extensions, cmdclass=commands, **{"packages": [], **attrs})
