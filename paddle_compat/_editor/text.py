# Written by tools/editor_stubs.py.
import paddle_compat.text.datasets as datasets
from ..text.datasets import (Conll05st, Imdb, Imikolov, Movielens, UCIHousing, WMT14, WMT16)
__all__ = ["Conll05st", "Imdb", "Imikolov", "Movielens", "UCIHousing", "WMT14", "WMT16", "datasets"]
