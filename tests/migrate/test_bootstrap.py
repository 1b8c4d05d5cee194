import os
import shutil
import subprocess
import sys
from pathlib import Path

from paddle_compat import migrate


def test_two_copies_run_the_users_sitecustomize_once(tmp_path):
    ours = Path(migrate.__file__).with_name("bootstrap")
    copy = shutil.copytree(ours, tmp_path / "clone/paddle_compat/migrate/bootstrap")
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    path = os.pathsep.join(map(str, (ours, copy, tmp_path)))
    done = subprocess.run(
        [sys.executable, "-c", ""], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("mine\n", "")
