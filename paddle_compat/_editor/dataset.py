# Written by tools/editor_stubs.py.
from ..dataset import (cifar, conll05, flowers, image, imdb, imikolov, mnist, movielens, uci_housing, voc2012,
    wmt14, wmt16)
__all__ = ["cifar", "conll05", "flowers", "image", "imdb", "imikolov", "mnist", "movielens", "uci_housing",
    "voc2012", "wmt14", "wmt16"]
