"""Downloads, from a server on loopback."""

import hashlib
import io
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.dataset import uci_housing
from paddle_compat.utils import download, transfer
from paddle_compat.utils.download import get_path_from_url
from paddle_compat.vision import models
from paddle_compat.vision.models import _parts


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """A reply is a status, bytes, or bytes with the length that is claimed for them. The last one repeats."""
        self.server.asked.append(self.path)
        reply = self.server.replies.pop(0) if self.server.replies[1:] else self.server.replies[0]
        if isinstance(reply, int):
            return self.send_error(reply)
        body, length = reply if isinstance(reply, tuple) else (reply, len(reply))
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(download.OFFLINE, "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "_PAUSE", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.asked, made.url = [], f"http://127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.shutdown()


def md5(data):
    return hashlib.md5(data).hexdigest()


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def test_a_download_is_tried_again_and_then_cached(server, tmp_path, capsys):
    server.replies = [503, (b"we", 7), b"weights"]
    for _ in range(2):
        assert get_path_from_url(f"{server.url}/模 型.bin", tmp_path) == str(tmp_path / "模 型.bin")
    assert contents(tmp_path) == {"模 型.bin": b"weights"} and len(server.asked) == 3
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("reply", "tries", "words"),
    [(404, 1, "404"), (500, 3, "500"), (b"x", 3, "MD5"), ((b"n", 3), 3, "1 of 3")],
)
def test_a_failure_is_named_and_keeps_the_old_file(reply, tries, words, server, tmp_path):
    server.replies = [reply]
    (tmp_path / "w").write_bytes(b"old")
    with pytest.raises(RuntimeError, match=f"{words}.*save it as {tmp_path}/w"):
        get_path_from_url(f"{server.url}/w", tmp_path, md5(b"new"))
    assert contents(tmp_path) == {"w": b"old"} and len(server.asked) == tries


@pytest.mark.parametrize("options", [{"md5sum": md5(b"new")}, {"check_exist": False}])
def test_a_stale_file_is_replaced(options, server, tmp_path):
    server.replies = [b"new"]
    (tmp_path / "w").write_bytes(b"old")
    assert Path(get_path_from_url(f"{server.url}/w", tmp_path, **options)).read_bytes() == b"new"


def test_many_that_ask_at_once_share_one_download(server, tmp_path):
    server.replies = [zipped({f"top/{i}": "text" for i in range(30)})]

    def ask(_):
        return len(contents(Path(get_path_from_url(f"{server.url}/a.zip", tmp_path))))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [30] * 4
    assert len(server.asked) == 1


def test_unpacking_restores_lost_files_and_spares_others(server, tmp_path):
    server.replies = [zipped({"a": "1", "b/c": "2"})]
    folder = Path(get_path_from_url(f"{server.url}/two.zip", tmp_path))
    (folder / "b" / "c").rename(folder / "b" / "mine")
    assert get_path_from_url(f"{server.url}/two.zip", tmp_path) == str(tmp_path / "two")
    assert contents(folder) == {"a": b"1", "b/c": b"2", "b/mine": b"2"}


@pytest.mark.parametrize(("name", "link"), [("../out", ""), ("top/link", "../../out")])
def test_an_archive_stays_in_its_folder(name, link, server, tmp_path):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(member)
    server.replies = [buffer.getvalue()]
    with pytest.raises(ValueError, match="outside"):
        get_path_from_url(f"{server.url}/a.tar", tmp_path / "cache")
    assert list(contents(tmp_path)) == ["cache/a.tar"]


def test_offline_asks_no_server(server, tmp_path, monkeypatch):
    monkeypatch.setenv(download.OFFLINE, "1")
    with pytest.raises(FileNotFoundError, match=f"PADDLE_COMPAT_OFFLINE.*save it as {tmp_path}/w"):
        get_path_from_url(f"{server.url}/w", tmp_path)
    assert not server.asked and not list(tmp_path.iterdir())


def test_pretrained_weights_are_held_to_the_published_sum(server, tmp_path, monkeypatch):
    paddle.save((first := models.squeezenet1_1()).state_dict(), tmp_path / "served")
    server.replies = [b"<html>", data := (tmp_path / "served").read_bytes()]
    monkeypatch.setattr(_parts, "IMAGENET", server.url + "/{}")
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "published_sums", lambda: {f"{server.url}/SqueezeNet1_1": md5(data)})
    np.testing.assert_array_equal(models.squeezenet1_1(pretrained=True)._conv.weight, first._conv.weight)


def test_a_data_set_goes_to_paddles_cache(server, tmp_path, monkeypatch):
    server.replies = [" ".join(map(str, range(140))).encode()]
    monkeypatch.setattr(uci_housing, "URL", f"{server.url}/housing.data")
    monkeypatch.setattr(download, "DATA_HOME", str(tmp_path))
    assert len(paddle.text.UCIHousing(mode="train")) == 8
    assert list(contents(tmp_path)) == ["uci_housing/housing.data"]


def test_hub_downloads_a_repository(server, tmp_path, monkeypatch):
    server.replies = [zipped({"name-dev/hubconf.py": f"def {name}(): pass"}) for name in ("old", "new")]
    monkeypatch.setattr(paddle.hub, "HUB_DIR", str(tmp_path))
    monkeypatch.setitem(paddle.hub._ARCHIVES, "github", server.url + "/{}/{}.zip")
    found = [paddle.hub.list("me/name:dev", force_reload=force) for force in (False, False, True)]
    assert found == [["old"], ["old"], ["new"]] and server.asked == ["/me/name/dev.zip"] * 2
    assert (tmp_path / "me_name_dev" / "hubconf.py").is_file()
