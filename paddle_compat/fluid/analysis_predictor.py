"""The predictor of Paddle 1.x, which also takes and gives lists of PaddleTensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..inference import Config, DataType, Predictor

AnalysisConfig, PaddleDType = Config, DataType


class PaddleTensor:
    def __init__(
        self, data: Any = None, name: str = "", lod: Sequence[Sequence[int]] = (), copy: bool = True
    ) -> None:
        self._array = np.zeros(0, "float32") if data is None else np.array(data) if copy else np.asarray(data)
        self.name, self.lod, self.shape = name, [list(level) for level in lod], list(self._array.shape)

    @property
    def dtype(self) -> DataType:
        return DataType[self._array.dtype.name.upper()]

    @dtype.setter
    def dtype(self, dtype: DataType) -> None:
        self._array = self._array.astype(DataType(dtype).name.lower())

    @property
    def data(self) -> "PaddleBuf":
        return PaddleBuf(self._array)

    @data.setter
    def data(self, buffer: "PaddleBuf") -> None:
        self._array = buffer._array

    def as_ndarray(self) -> np.ndarray:
        return self._array.reshape(self.shape)


class PaddleBuf:
    """A PaddleTensor's values, without a shape."""

    def __init__(self, data: Any = ()) -> None:
        self.reset(data)

    def reset(self, data: Any) -> None:
        array = np.asarray(data).reshape(-1)
        self._array = array.astype("float32") if array.dtype == "float64" else array

    def length(self) -> int:
        return self._array.nbytes

    def empty(self) -> bool:
        return not self._array.size

    def tolist(self, dtype: str = "") -> list[Any]:
        return self._array.tolist()

    float_data = int32_data = int64_data = tolist


class AnalysisPredictor(Predictor):
    def get_input_tensor_shape(self) -> dict[str, list[int]]:
        return {name: list(self._program.global_block().var(name).shape) for name in self._feeds}

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Inputs are matched by name if all have one of the model's, and otherwise by position."""
        if inputs is None:
            return super().run()
        if len(inputs) != len(self._feeds):
            raise ValueError(f"The model takes {len(self._feeds)} inputs, not {len(inputs)}.")
        names = [x.name for x in inputs]
        for name, x in zip(names if set(names) == set(self._feeds) else self._feeds, inputs):
            self._inputs[name].copy_from_cpu(x.as_ndarray())
            self._inputs[name].set_lod(x.lod)
        self.zero_copy_run()
        return [
            PaddleTensor(self._outputs[n].copy_to_cpu(), n, self._outputs[n].lod(), False)
            for n in self._fetches
        ]


def create_paddle_predictor(config: Config) -> AnalysisPredictor:
    return AnalysisPredictor(config)
