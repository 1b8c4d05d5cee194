"""Run mypy and import-linter on the source as it is installed, with `kernels/` inside the package."""

import ast
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def modules_named_by_strings(source: str) -> Iterator[str]:
    """Our modules in a `lazy_names` table or a call of `import_module`, which import-linter can't see."""
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Call):
            continue
        function = ast.unparse(node.func)
        if function.endswith("lazy_names") and node.args[1:]:
            assert isinstance(table := node.args[1], ast.Dict), "A table of lazy names must be written out."
            yield from (f"paddle_compat.{ast.literal_eval(key)}" for key in table.keys if key)
        elif function.endswith(("import_module", "__import__")) and isinstance(node.args[0], ast.Constant):
            root, _, module = str(node.args[0].value).partition(".")
            if root in ("paddle", "paddle_compat") and module:
                yield f"paddle_compat.{module}"


def _spell_out_imports(package: Path) -> None:
    for file in package.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if "lazy_names" in source or "import_module" in source or "__import__" in source:
            lines = "".join(f"import {module}\n" for module in modules_named_by_strings(source))
            file.write_text(source + lines, encoding="utf-8")


def main() -> int:
    settings = str(ROOT / "pyproject.toml")
    mypy = [sys.executable, "-m", "mypy", "--config-file", settings, "--cache-dir", str(ROOT / ".mypy_cache")]
    imports = [str(Path(sys.executable).with_name("lint-imports")), "--config", settings, "--no-cache"]
    with tempfile.TemporaryDirectory() as scratch:
        for source, target in (("paddle_compat",) * 2, ("kernels", "paddle_compat/kernels"), ("tools",) * 2):
            shutil.copytree(
                ROOT / source, Path(scratch, target), ignore=shutil.ignore_patterns("__pycache__")
            )
        types = subprocess.run([*mypy, "paddle_compat", "tools"], cwd=scratch).returncode
        _spell_out_imports(Path(scratch, "paddle_compat"))
        return max(types, subprocess.run(imports, cwd=scratch).returncode)


if __name__ == "__main__":
    sys.exit(main())
