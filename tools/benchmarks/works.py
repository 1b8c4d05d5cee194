"""What is measured, and the limits that each figure must keep."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import inputs
from .areas import AREAS, Area


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    #: `area.function`, in `paddle_<area>.py` and, if there is a limit against torch, in `torch_<area>.py`.
    function: str
    options: dict[str, Any] = field(default_factory=dict)
    #: The most that our figure may be, as a multiple of torch's and of the faster Paddle's.
    torch: float | None = None
    paddle: float | None = None
    #: "time", "memory", "import", or "own" for a function that gives a figure, whose most is `limit`.
    kind: str = "time"
    limit: float | None = None
    unit: str = ""
    #: The first steps, whose results are compared and whose time is not.
    checked_steps: int = 3
    #: A long work runs for fewer rounds.
    most_rounds: int = 1000
    #: An old API level, and the one release that it is compared with. Other works take 2.6 and later.
    api: str = ""
    #: The area whose mean it is a part of. It then has no line of its own in the table.
    area: Area | None = None
    compiled: bool = False
    needs_clients: bool = False
    #: The work is done by other processes too, so this one's CPU time says nothing.
    wall_clock: bool = False

    @property
    def row(self) -> str:
        """The works of a row share their processes."""
        return self.name.partition("/")[0]


def _op(op: str, title: str) -> Work:
    return Work(f"op/{op}", f"`{title}`", "ops.small_op", {"op": op}, 1.5, 1.0)


def _model(model: str, *shape: int) -> dict[str, Any]:
    return {"model": model, "shape": shape}


def _images(batch: tuple[int, int]) -> dict[str, Any]:
    return _model("resnet", batch[0], 3, batch[1], batch[1])


def _step(name: str, title: str, options: dict[str, Any]) -> Work:
    return Work(f"train/{name}", f"{title} step", "training.dygraph_step", options, 1.05, 0.6)


def _ocr(model: str, title: str, *shape: int) -> Work:
    options = _model(model, *shape)
    return Work(
        f"infer/{model}", f"PP-OCRv4 {title}", "inference.ocr", options, None, 1.0, needs_clients=True
    )


def _data(name: str, title: str, function: str, **options: Any) -> Work:
    fields: dict[str, Any] = {"checked_steps": 1, "most_rounds": 3, "wall_clock": function == "epoch"}
    return Work(f"data/{name}", title, f"data.{function}", options, None, 1.0, **fields)


def _memory(mode: str) -> Work:
    options, title = _images(inputs.IMAGES_FOR_MEMORY), f"Peak memory in training, {mode}"
    return Work(f"memory/{mode}", title, f"training.{mode}_step", options, 1.1, kind="memory")


def _steps(mode: str) -> Work:
    title = f"Memory added by 10,000 steps of new shapes, {mode}"
    return Work(f"growth/{mode}", title, "growth.many_steps", {"mode": mode}, kind="own", limit=5, unit=" MB")


def _in_area(area: Area) -> Iterator[Work]:
    for i, (title, function, options) in enumerate(area.works, 1):
        is_process = function in ("areas.script", "families.server_job")
        fields: dict[str, Any] = {"checked_steps": 1, "most_rounds": 3} if is_process else {"most_rounds": 5}
        fields |= {"api": area.api, "area": area, "wall_clock": is_process}
        yield Work(
            f"{area.name}/{i}", title, function, options, None, area.worst or WORST_IN_AN_AREA, **fields
        )


#: The most that one work of an area may take, as a multiple of Paddle's time.
WORST_IN_AN_AREA = 3.5
_RESNET_50 = {"code": "models.resnet50()", "shape": [1, 3, 224, 224]}
_MLP = _model("mlp", inputs.MLP_BATCH, inputs.MLP[0])

WORKS = (
    _op("plus", "x + y"),
    _op("add", "paddle.add(x, y)"),
    _op("matmul", "paddle.matmul(x, y)"),
    _op("reshape", "x.reshape([8, 32])"),
    _op("slice", "x[2:10]"),
    Work("train/mlp", "Small MLP step, dygraph", "training.dygraph_step", _MLP, 1.15, 0.7),
    _step("resnet", "ResNet-18", _images(inputs.IMAGES)),
    _step("encoder", "Transformer encoder", _model("encoder", *inputs.ENCODER)),
    _step("lstm", "LSTM", _model("lstm", *inputs.LSTM)),
    Work("static/mlp", "Small MLP step, `Executor.run`", "training.static_step", _MLP, None, 0.8),
    Work("static/gemm", "Gemm model step, static, fused", "training.gemm_step", {}, 1.05, 0.8, most_rounds=5),
    Work("compile", "Small MLP step, `--compile`", "training.static_step", _MLP, None, 0.3, compiled=True),
    Work(
        *("jieba", "jieba's GRU-CRF, 1,000 sentences", "tagging.sentences", {"count": 1000}, None, 0.7),
        checked_steps=1,
        most_rounds=3,
        api="1.8",
        needs_clients=True,
    ),
    _ocr("det", "detector", 1, 3, 640, 640),
    _ocr("rec", "recogniser", 6, 3, 48, 320),
    Work("infer/resnet50", "ResNet-50 inference", "inference.exported", _RESNET_50, None, 1.0),
    _data("loader", "DataLoader, 2 workers", "epoch"),
    _data("save", "`paddle.save`, 1 GB", "checkpoint", action="save", megabytes=1024),
    _data("load", "`paddle.load`, 1 GB", "checkpoint", action="load", megabytes=1024),
    Work("import", "`import paddle`, beyond `import torch`", "", kind="import", limit=0.25, unit=" s"),
    _memory("dygraph"),
    _memory("static"),
    Work("growth/ops", "Time for 20,000 ops ÷ time for 2,000", "growth.program_size", kind="own", limit=12),
    *map(_steps, ("dygraph", "static", "to_static")),
    *(work for area in AREAS for work in _in_area(area)),
)
