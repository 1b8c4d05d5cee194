"""Prints the MD5 sum and address of each weight file and data set that Paddle publishes. Run it on a real Paddle:

python tools/published_files.py > paddle_compat/_formats/published_files.txt
"""

import importlib
import pkgutil
import re
from collections.abc import Iterator

import paddle


def _pairs(names: dict[str, object]) -> Iterator[tuple[str, str]]:
    """A sum is named as its address is, or stands beside it in `model_urls`."""
    tables = names.get("model_urls")
    yield from tables.values() if isinstance(tables, dict) else ()
    for name, md5 in names.items():
        if "MD5" in name and isinstance(url := names.get(name.replace("MD5", "URL")), str):
            yield url, str(md5)


def main() -> None:
    found: dict[str, str] = {}
    for package in map(
        importlib.import_module, ("paddle.dataset", "paddle.vision.datasets", "paddle.vision.models")
    ):
        for each in pkgutil.iter_modules(package.__path__):
            names = vars(importlib.import_module(f"{package.__name__}.{each.name}"))
            for owner in [names, *(dict(vars(x)) for x in names.values() if isinstance(x, type))]:
                found.update((url, md5) for url, md5 in _pairs(owner) if re.fullmatch("[0-9a-f]{32}", md5))
    print(f"# Written by tools/published_files.py from Paddle {paddle.__version__}.")
    for url in sorted(found):
        print(found[url], url)


if __name__ == "__main__":
    main()
