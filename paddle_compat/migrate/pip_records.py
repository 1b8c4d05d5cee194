"""The records by which pip and `importlib.metadata` take Paddle's distributions as installed.

They list no files. So where a package asks for another version, pip stops, and doesn't install a Paddle that hides us.
"""

import shutil
from pathlib import Path

_DISTRIBUTIONS = ("paddlepaddle", "paddlepaddle-gpu")
_COMMAND = "paddle-compat install"
#: When pip stops, it says "The package was installed by" and this.
_INSTALLER = f"{_COMMAND}, whose option --api sets the version. `paddle-compat uninstall` removes it"
_METADATA = """Metadata-Version: 2.1
Name: {name}
Version: {version}
Summary: paddle_compat stands in for this. `paddle-compat uninstall` removes the record.
"""


def records_in(site_packages: Path) -> list[Path]:
    """Ours and a real Paddle's."""
    return sorted(site_packages.glob("paddlepaddle*-*.dist-info"))


def is_ours(record: Path) -> bool:
    installer = record / "INSTALLER"
    return installer.is_file() and installer.read_bytes().startswith(_COMMAND.encode())


def write_records(site_packages: Path, version: str) -> None:
    for name in _DISTRIBUTIONS:
        record = site_packages / f"{name.replace('-', '_')}-{version}.dist-info"
        record.mkdir()
        (record / "INSTALLER").write_text(f"{_INSTALLER}\n")
        (record / "METADATA").write_text(_METADATA.format(name=name, version=version))
        (record / "top_level.txt").write_text("paddle\n")


def remove_records(site_packages: Path) -> bool:
    """Says whether there were any of ours."""
    ours = list(filter(is_ours, records_in(site_packages)))
    for record in ours:
        shutil.rmtree(record)
    return bool(ours)
