"""Run mypy on the source as it is installed, with `kernels/` inside the package."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "paddle_compat")
        package.mkdir()
        for source in [*(ROOT / "paddle_compat").iterdir(), ROOT / "kernels"]:
            (package / source.name).symlink_to(source)
        options = ["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(ROOT / ".mypy_cache")]
        command = [sys.executable, "-m", "mypy", *options, "paddle_compat", str(ROOT / "tools")]
        return subprocess.run(command, cwd=scratch).returncode


if __name__ == "__main__":
    sys.exit(main())
