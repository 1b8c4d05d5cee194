import zipfile
from collections import namedtuple

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import utils


def test_nests_go_by_sorted_keys_and_keep_their_types():
    pair = namedtuple("pair", "x y")
    nest = {"b": pair(1, [2]), "a": "text"}
    assert utils.flatten(nest) == ["text", 1, 2]
    doubled = utils.map_structure(lambda x, y: x + y, nest, nest)
    assert (list(doubled), doubled["b"].y) == (["b", "a"], [4])
    with pytest.raises(ValueError, match="3 leaves"):
        utils.pack_sequence_as(nest, [1])
    with pytest.raises(TypeError):
        utils.assert_same_structure([1], (1,))


def test_versions_follow_the_level(level):
    level("2.4")
    assert (paddle.version.full_version, paddle.version.minor) == ("2.4.2", "4")
    utils.require_version("2.0", "2.4.2")
    with pytest.raises(RuntimeError, match="--api"):
        utils.require_version("2.5")


def test_deprecated_warns_or_raises_from_paddle_3(level):
    assert utils.deprecated(level=2)(lambda x: -x)(-1) == 1
    level("3.3")
    with pytest.warns(DeprecationWarning, match="paddle.new"):
        assert utils.deprecated("paddle.new", "2.0", level=1)(lambda x: -x)(-1) == 1
    with pytest.raises(RuntimeError, match="deprecated"):
        utils.deprecated(level=2)(lambda x: -x)(-1)


def test_dlpack_shares_memory():
    array = np.zeros(2, "float32")
    tensor = utils.dlpack.from_dlpack(utils.dlpack.to_dlpack(utils.dlpack.from_dlpack(array)))
    array[0] = 5
    assert tensor.tolist() == [5, 0]


def test_offline_the_cache_is_only_read(tmp_path):
    url, find = "https://example.invalid/data.zip", utils.download.get_path_from_url
    with pytest.raises(RuntimeError, match=f"save it as {tmp_path}/data.zip"):
        find(url, tmp_path)
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("top/a.txt", "a")
    assert find(url, tmp_path) == str(tmp_path / "top") and (tmp_path / "top/a.txt").read_text() == "a"
    with pytest.raises(RuntimeError, match="MD5"):
        find(url, tmp_path, md5sum="0")


def test_hub_reads_a_local_folder(tmp_path):
    (tmp_path / "hubconf.py").write_text('def twice(n):\n    "Doubles."\n    return 2 * n\n')
    assert paddle.hub.list(tmp_path, "local") == ["twice"]
    assert paddle.hub.help(tmp_path, "twice", "local") == "Doubles."
    assert paddle.hub.load(tmp_path, "twice", "local", n=4) == 8


def test_what_is_not_supported_says_so():
    with pytest.raises(ImportError, match="pip install absent_package"):
        utils.try_import("absent_package.part")


def test_run_check(capsys, static):
    utils.run_check()
    assert "works on" in capsys.readouterr().out
