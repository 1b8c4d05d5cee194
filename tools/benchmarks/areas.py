"""Many short works, by area. They show how the whole API fares, and the table gives each area's mean."""

from typing import Any, NamedTuple


class Area(NamedTuple):
    name: str
    title: str
    #: The most that the geometric mean of its ratios to Paddle may be.
    limit: float
    #: For each work: its title, its function and that function's options.
    works: list[tuple[str, str, dict[str, Any]]]
    #: The API level, and the one release that it is compared with.
    api: str = ""
    #: The most that any one of its works may take, if that is less than usual.
    worst: float | None = None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


def _calls(text: str, size: int) -> list[tuple[str, str, dict[str, Any]]]:
    return [(f"`{code}`", "areas.call", {"code": code, "size": size}) for code in _lines(text)]


def _layers(function: str, *rows: tuple[str, str, list[int]]) -> list[tuple[str, str, dict[str, Any]]]:
    return [(title, function, {"code": code, "shape": shape}) for title, code, shape in rows]


# `paddle_areas.call` defines the names.
_SMALL = """
    paddle.concat([x, y, x])
    paddle.split(x, [8, 16], -1)
    x.transpose([1, 0])
    x.squeeze()
    x.sum(-1)
    x.mean()
    x.argmin(0)
    x * 0.5 + 1
    x.astype('float64')
    paddle.where(x < y, x, y)
    x[ids]
    paddle.index_select(x, ids)
    paddle.full([4, 4], 2.0)
    F.relu(x)
    F.log_softmax(x)
    F.linear(x, y, y[0])
    F.layer_norm(x, [24])
    F.avg_pool2d(image, 2)
    x.clone().add_(y)
    x.numpy()
"""
_LARGE = """
    paddle.matmul(x, y, transpose_y=True)
    x.min(0)
    paddle.cumsum(x, 1)
    paddle.topk(x, 10)
    paddle.scatter(x, ids, y)
    paddle.scatter_nd_add(x, ids.unsqueeze(1), y)
    paddle.masked_select(x, y > 0)
    F.one_hot(ids, 384)
    F.max_pool2d(image, 2)
    F.unfold(image, 3)
    F.interpolate(image, scale_factor=1.5, mode='bilinear')
    F.silu(x)
    paddle.sort(x, descending=True)
    image.argmax(1)
    F.avg_pool2d(image, 3, 1, 1)
    F.instance_norm(image)
    paddle.gather_nd(x, ids.unsqueeze(1))
    F.smooth_l1_loss(x, y)
"""
_DETECTION = """
    ops.nms(boxes, 0.4, x[0])
    ops.roi_align(image, boxes, counts, 5, 0.25)
    ops.roi_pool(image, boxes, counts, 5, 0.25)
    ops.matrix_nms(boxes[None], x[None, :20] ** 9, 0.1, 0.1, 200, 50, normalized=False)[0]
    ops.nms(boxes, 0.4, x[0], ids % 8, list(range(8)), 100)
    ops.psroi_pool(image, boxes, counts, 2, 0.25)
    ops.distribute_fpn_proposals(boxes, 2, 5, 4, 64, rois_num=counts)[1]
    ops.yolo_box(image, sides, [12, 16, 40, 28], 3, 0.3, 8)
"""
_UPDATES = """
    SGD(0.01, **given)
    Momentum(0.01, weight_decay=1e-4, **given)
    Adam(0.01, weight_decay=1e-4, **given)
    AdamW(0.01, grad_clip=nn.ClipGradByGlobalNorm(1.0), **given)
    Adamax(0.01, **given)
    Adagrad(0.01, grad_clip=nn.ClipGradByValue(0.1), **given)
    Adadelta(0.01, **given)
    RMSProp(0.01, momentum=0.5, centered=True, **given)
    Lamb(0.01, **given)
"""
_ENCODER = "nn.TransformerEncoder(nn.TransformerEncoderLayer({}, 4, {}, 0.0, 'gelu'), 3)"
_MODELS = _layers(
    "areas.gradients",
    ("Wide MLP", "nn.Sequential(nn.Linear(512, 1024), nn.Tanh(), nn.Linear(1024, 512))", [256, 512]),
    ("Narrow Transformer encoder", _ENCODER.format(48, 96), [4, 12, 48]),
    ("MobileNetV1", "models.mobilenet_v1(scale=0.5, num_classes=0)", [8, 3, 96, 96]),
    (
        "Convolution and batch norm",
        "nn.Sequential(nn.Conv2D(32, 32, 3), nn.BatchNorm2D(32))",
        [8, 32, 30, 30],
    ),
    ("`Conv1D`", "nn.Conv1D(64, 96, 5)", [16, 64, 100]),
    ("`RNN` of an `LSTMCell`", "nn.RNN(nn.LSTMCell(96, 96))", [16, 20, 96]),
    ("Bidirectional `GRU`", "nn.GRU(96, 96, direction='bidirect')", [16, 20, 96]),
)
_PREDICTORS = _layers(
    "inference.exported",
    ("MLP, one row", "nn.Sequential(nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, 8))", [1, 96]),
    ("Transformer encoder, 96 tokens", _ENCODER.format(384, 1536), [1, 96, 384]),
    ("Transformer encoder, 12 tokens", _ENCODER.format(384, 1536), [1, 12, 384]),
    ("MobileNetV2", "models.mobilenet_v2()", [1, 3, 160, 160]),
    ("ResNet-18", "models.resnet18()", [2, 3, 160, 160]),
)
# `paddle_fluid.program` defines the names.
_PROGRAMS = """
    layers.sequence_pool(words, 'average')
    layers.sequence_conv(words, 48)
    layers.dynamic_lstm(layers.fc(words, 192), 192)[0]
    layers.dynamic_gru(layers.fc(words, 144), 48, is_reverse=True)
    layers.linear_chain_crf(layers.fc(words, 12), tags, fluid.ParamAttr('moves'))
    layers.fc(layers.fc(layers.sequence_last_step(words), 48, act='tanh'), 2)
    layers.sequence_softmax(layers.fc(words, 1))
    recurrent(words)
"""
_SCRIPTS = {
    "A script with one dygraph step": "paddle.nn.Linear(4, 4)(paddle.ones([2, 4])).sum().backward()",
    "A script with one static step": """
paddle.enable_static()
x = paddle.static.data('x', [-1, 3, 8, 8])
paddle.optimizer.Adam().minimize(paddle.nn.Conv2D(3, 3, 3)(x).tanh().mean())
executor = paddle.static.Executor()
executor.run(paddle.static.default_startup_program())
executor.run(feed={'x': numpy.ones([2, 3, 8, 8], 'float32')})
""",
}
_SMALL_NET = {"code": "models.LeNet()", "shape": [2, 1, 28, 28]}
_LARGE_NET = {"code": "models.mobilenet_v1(scale=0.5)", "shape": [8, 3, 96, 96]}
_CLOUDS = {"200 points": ([8, 16, 16], 200), "20,000 points": ([40, 1600, 1400], 20000)}


def _family(name: str, title: str, *works: tuple[str, str, dict[str, Any]]) -> Area:
    return Area(name, title, 1.5, [(text, f"families.{f}", options) for text, f, options in works], worst=1.5)


AREAS = (
    Area("calls", "Single calls, 24 × 24", 1.5, _calls(_SMALL, 24)),
    Area("old-calls", "The same at `--api 2.4`", 1.5, _calls(_SMALL, 24), "2.4"),
    Area("large", "Single calls, 384 × 384", 0.85, _calls(_LARGE, 384)),
    Area("detection", "Detection ops", 0.8, _calls(_DETECTION, 384)),
    Area(
        *("updates", "Optimizer steps, 120 parameters", 0.6),
        [(f"`{code.replace(', **given', '')}`", "areas.update", {"code": code}) for code in _lines(_UPDATES)],
    ),
    Area("models", "Models, forward and backward", 0.5, _MODELS),
    Area("predictors", "Predictors", 0.85, _PREDICTORS),
    Area(
        *("programs", "`fluid` training steps on sequences, at `--api 1.8`", 1.0),
        [(f"`{code}`", "fluid.program", {"code": code}) for code in _lines(_PROGRAMS)],
        "1.8",
    ),
    Area(
        *("start", "Whole processes", 1.5),
        [(title, "areas.script", {"code": code}) for title, code in _SCRIPTS.items()],
    ),
    _family(
        "custom",
        "A custom op and its gradient",
        *((f"{n:,} values", "custom_op", {"size": n}) for n in (16, 2**20)),
    ),
    _family(
        *("quantized", "Quantization"),
        *((f"Training step, `{net['code']}`", "quantized_step", net) for net in (_SMALL_NET, _LARGE_NET)),
        *((f"Calibration, `{net['code']}`", "calibration", net) for net in (_SMALL_NET, _LARGE_NET)),
    ),
    _family(
        *("sparse", "Sparse tensors"),
        *(
            (f"`{kind}`, {title}", "sparse_layer", {"kind": kind, "grid": grid, "points": points})
            for kind in ("SubmConv3D", "Conv3D")
            for title, (grid, points) in _CLOUDS.items()
        ),
        *((f"`add`, {n:,} values", "sparse_sum", {"side": n // 4, "count": n}) for n in (100, 20000)),
    ),
    _family(
        *("audio", "Audio features"),
        ("Log-mel, 0.1 s", "audio_features", {"kind": "LogMelSpectrogram", "shape": [1, 1600]}),
        ("MFCC, 8 × 5 s", "audio_features", {"kind": "MFCC", "shape": [8, 80000]}),
    ),
    _family(
        *("servers", "Whole parameter-server jobs, at `--api 2.4`"),
        ("20 steps of 16 samples", "server_job", {"rows": 1000, "batch": 16, "steps": 20}),
        ("100 steps of 512 samples", "server_job", {"rows": 10**6, "batch": 512, "steps": 100}),
    )._replace(api="2.4"),
)
