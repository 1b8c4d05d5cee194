"""HDFSClient runs a shell script that stands in for `hadoop`, on the local disk."""

import pytest

from paddle_compat.distributed.fleet.utils import HDFSClient, LocalFS, fs

HADOOP = """#!/bin/sh
[ "$2" = -Ddown=True ] && { echo "test: Connection refused" >&2; exit 1; }
action=$3; shift 3
case $action in
  -ls) echo "Found some items"; find "$@" -mindepth 1 -maxdepth 1 -printf '%M - me us %s 2020-01-01 00:00 %p\\n' ;;
  -put | -get) cp -r "$@" ;;
  -touchz) touch "$@" ;;
  *) "${action#-}" "$@" ;;
esac
"""


@pytest.fixture
def home(tmp_path_factory):
    program = tmp_path_factory.mktemp("hadoop") / "bin" / "hadoop"
    program.parent.mkdir()
    program.write_text(HADOOP)
    program.chmod(0o755)
    return str(program.parents[1])


@pytest.mark.parametrize("is_local", [True, False])
def test_files_and_folders(is_local, home, tmp_path):
    client = LocalFS() if is_local else HDFSClient(home, {"down": False}, time_out=0)
    root, file, other = str(tmp_path), str(tmp_path / "a b;$(x)"), str(tmp_path / "other")
    client.mkdirs(f"{root}/deep/er")
    client.touch(file)
    assert client.ls_dir(root) == (["deep"], ["a b;$(x)"]) and client.ls_dir(other) == ([], [])
    assert [client.is_file(file), client.is_dir(file), client.is_exist(other)] == [True, False, False]
    with pytest.raises(fs.FSFileExistsError):
        client.touch(file, exist_ok=False)
    with pytest.raises(fs.FSFileExistsError):
        client.mv(file, f"{root}/deep")
    with pytest.raises(fs.FSFileNotExistsError):
        client.mv(other, file, overwrite=True)
    with pytest.raises(ValueError, match="would delete"):
        client.mv(f"{root}/deep/er", f"{root}/deep", overwrite=True)
    client.mv(file, f"{root}/deep", overwrite=True)
    assert client.ls_dir(root) == ([], ["deep"])
    client.delete(f"{root}/deep")
    assert not list(tmp_path.iterdir())


def test_a_folder_goes_up_and_comes_down(home, tmp_path):
    client, source, remote = (
        HDFSClient(home, {"down": False}, time_out=0),
        tmp_path / "model",
        f"{tmp_path}/far",
    )
    source.mkdir()
    (source / "weights").write_text("1\n2\n")
    client.upload(str(source), remote)
    assert client.list_files_info([remote]) == [{"path": f"{remote}/weights", "size": 4}]
    client.upload_dir(str(source), remote)
    client.download(remote, str(tmp_path / "back"))
    assert client.cat(f"{tmp_path}/back/weights") == client.cat(f"{tmp_path}/back/model/weights") == "1\n2"


def test_a_cluster_that_is_down_does_not_pass_for_a_missing_file(home, tmp_path):
    with pytest.raises(fs.FSTimeOut, match="Connection refused"):
        HDFSClient(home, {"down": True}, time_out=20, sleep_inter=5).is_exist("a")
    with pytest.raises(fs.ExecuteError, match="hadoop_home has no program"):
        HDFSClient(str(tmp_path), None).is_exist("a")
