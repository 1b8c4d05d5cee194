"""The tests run on an editable install, which would hide a file that `pip install .` leaves out."""

import runpy
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[1]


def test_an_install_takes_every_file(monkeypatch):
    monkeypatch.chdir(ROOT)
    with mock.patch("setuptools.setup") as setup:
        runpy.run_path("setup.py")
    layout, package = setup.call_args.kwargs, Path("paddle_compat")
    taken = {file for pattern in layout["package_data"]["paddle_compat"] for file in package.glob(pattern)}
    taken |= {file for name in layout["packages"] for file in Path(*name.split(".")).glob("*.py")}
    files = {file for file in package.rglob("[!.]*") if file.is_file() and "__pycache__" not in file.parts}
    assert not files - taken
