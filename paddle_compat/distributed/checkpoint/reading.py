"""Reading a checkpoint without running code from it. torch unpickles its metadata and its plain values freely."""

import io
import os
import pickle
import sys
import zipfile
from pathlib import Path, PurePath
from typing import Any

import torch
import torch.distributed.checkpoint as dcp

from ..._core.place import CPUPlace, CUDAPinnedPlace, CUDAPlace, Place
from ..._core.tensor import Tensor
from ..._formats.files import FormatError, Source
from ..._formats.pickled_values import UntrustedPickleError
from ..._formats.pickles import TRUST_SWITCH, read_pickle

#: torch's metadata is made of the classes that this module defines, and of these.
_RECORDS = dcp.Metadata.__module__
_OTHERS = {
    "torch.distributed.checkpoint.filesystem": ["_StorageInfo"],
    "torch.serialization": ["_get_layout"],
    "torch": ["Size", *(name for name, value in vars(torch).items() if isinstance(value, torch.dtype))],
}


class _MetadataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module in ("pathlib", "pathlib._local") and name.endswith("Path"):
            return PurePath
        found = vars(sys.modules[_RECORDS]).get(name) if module == _RECORDS else None
        if isinstance(found, type) and found.__module__ == _RECORDS:
            return found
        if name not in _OTHERS.get(module, ()):
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, and loading that could run code")
        return super().find_class(module, name)


class DataReader(dcp.FileSystemReader):
    def read_metadata(self, *args: Any, **kwargs: Any) -> dcp.Metadata:
        path = Path(self.path, ".metadata")
        data = path.read_bytes()
        try:
            metadata = _MetadataUnpickler(io.BytesIO(data)).load()
            names = {entry.relative_path for entry in metadata.storage_data.values()}
            if outside := [name for name in names if PurePath(name).name != name]:
                raise ValueError(f"it names {outside[0]}, which is not in its folder")
        except Exception as error:
            raise FormatError(f"{path} is damaged, or is not a checkpoint's metadata: {error}") from error
        return metadata


class DataPlanner(dcp.DefaultLoadPlanner):
    """A value that is no tensor may be what `paddle.load` builds, or a container of tensors."""

    def __init__(self, folder: Path) -> None:
        super().__init__(flatten_state_dict=False, flatten_sharded_tensors=False)
        self._folder = folder

    def load_bytes(self, read_item: dcp.ReadItem, value: io.BytesIO) -> None:
        name = read_item.dest_index.fqn
        self.state_dict[name] = _value(value, f"The value of {name} in {self._folder}")


def _value(saved: io.BytesIO, name: str) -> Any:
    if os.environ.get(TRUST_SWITCH) == "1":
        return torch.load(saved, weights_only=False)
    try:
        with zipfile.ZipFile(saved) as archive:
            pickled = archive.read("archive/data.pkl")
    except (zipfile.BadZipFile, KeyError) as error:
        raise FormatError(f"{name} is damaged: {error}") from None
    try:
        return read_pickle(Source(io.BytesIO(pickled), name))
    except UntrustedPickleError as error:
        refusal = str(error).partition(" If you trust")[0]
    saved.seek(0)
    try:
        with torch.serialization.safe_globals([Tensor, Place, CPUPlace, CUDAPlace, CUDAPinnedPlace]):
            return torch.load(saved, weights_only=True)
    except pickle.UnpicklingError:
        raise UntrustedPickleError(f"{refusal} If you trust the checkpoint, set {TRUST_SWITCH}=1.") from None
