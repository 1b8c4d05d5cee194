"""Run mypy and import-linter on the source as it is installed, with `kernels/` inside the package."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    settings = str(ROOT / "pyproject.toml")
    mypy = [sys.executable, "-m", "mypy", "--config-file", settings, "--cache-dir", str(ROOT / ".mypy_cache")]
    imports = [str(Path(sys.executable).with_name("lint-imports")), "--config", settings, "--no-cache"]
    with tempfile.TemporaryDirectory() as scratch:
        for source, target in (("paddle_compat",) * 2, ("kernels", "paddle_compat/kernels"), ("tools",) * 2):
            shutil.copytree(
                ROOT / source, Path(scratch, target), ignore=shutil.ignore_patterns("__pycache__")
            )
        commands = ([*mypy, "paddle_compat", "tools"], imports)
        return max([subprocess.run(command, cwd=scratch).returncode for command in commands])


if __name__ == "__main__":
    sys.exit(main())
