# Written by tools/editor_stubs.py.
import paddle_compat.dataset.cifar as cifar
import paddle_compat.dataset.conll05 as conll05
import paddle_compat.dataset.flowers as flowers
import paddle_compat.dataset.image as image
import paddle_compat.dataset.imdb as imdb
import paddle_compat.dataset.imikolov as imikolov
import paddle_compat.dataset.mnist as mnist
import paddle_compat.dataset.movielens as movielens
import paddle_compat.dataset.uci_housing as uci_housing
import paddle_compat.dataset.voc2012 as voc2012
import paddle_compat.dataset.wmt14 as wmt14
import paddle_compat.dataset.wmt16 as wmt16
__all__ = ["cifar", "conll05", "flowers", "image", "imdb", "imikolov", "mnist", "movielens", "uci_housing",
    "voc2012", "wmt14", "wmt16"]
