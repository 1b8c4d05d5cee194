"""Fetching a URL into a file, which is then whole and checked, or as it was before."""

import hashlib
import http.client
import os
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

_TRIES = 3
#: The seconds before the second try, and twice as many before the third.
_PAUSE = 1.0
#: The seconds for which a server may be silent.
_TIMEOUT = 60
_CHUNK = 1 << 16


class DownloadError(OSError, RuntimeError):
    """Every try at a download has failed."""


def md5file(fname: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(fname, "rb") as file:
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
    return digest.hexdigest()


def _receive(url: str, path: Path, md5sum: str | None) -> None:
    from tqdm import tqdm

    address = urllib.parse.quote(url, safe="%/:=&?#+!$,;'@()*[]")
    request = urllib.request.Request(address, headers={"User-Agent": "paddle_compat"})
    with urllib.request.urlopen(request, timeout=_TIMEOUT) as response, path.open("wb") as file:
        size = response.length
        with tqdm(desc=path.name, total=size, unit="B", unit_scale=True) as bar:
            while chunk := response.read(_CHUNK):
                bar.update(file.write(chunk))
        if size is not None and file.tell() != size:
            raise OSError(f"the connection ended after {file.tell()} of {size} bytes")
    if md5sum and (found := md5file(str(path))) != md5sum.lower():
        raise OSError(f"the file has the MD5 sum {found}, not {md5sum}")


def _is_final(error: Exception) -> bool:
    return isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code not in (408, 429)


def fetch(url: str, path: str, md5sum: str | None = None) -> None:
    print(f"Downloading {url} to {path}", file=sys.stderr)
    folder, name = os.path.split(path)
    with tempfile.TemporaryDirectory(prefix=".downloading-", dir=folder or ".") as scratch:
        for attempt in range(_TRIES):
            time.sleep(_PAUSE * attempt)
            try:
                _receive(url, Path(scratch, name), md5sum)
                break
            except (OSError, http.client.HTTPException) as error:
                if attempt == _TRIES - 1 or _is_final(error):
                    raise DownloadError(
                        f"{url} could not be downloaded: {error}. You can fetch it yourself, and save it as {path}."
                    ) from error
        os.replace(Path(scratch, name), path)
