"""PaddleOCR: each distinct network of its configs, with that config's label encoders and loss."""

import json
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import Case
from .arrays import noise
from .pictures import COUNT, write_data
from .workflow import Job

TITLE = "PaddleOCR 2.10"
REPOSITORY = "PaddleOCR"
WORKFLOW_API = "2.6"

SIDE = 128
TEXT = "shelf42"
BOXES = [[[14, 20], [110, 22], [110, 52], [14, 50]], [[24, 76], [100, 76], [100, 106], [24, 106]]]
# Transforms that only augment, or that need other samples or files.
SKIPPED = re.compile("Aug|Random|Jitter|CopyPaste|Fasttext|SquareResizePad|TrainTransform")
# The trainer gives these the rest of the batch too.
WITH_TARGETS = """SRN NRTR SAR SEED SVTR SVTR_LCNet SPIN VisionLAN RobustScanner RFL DRRG SATRN SVTR_HGNet ParseQ
    CPPD""".split()
# Their label encoders need files or packages that PaddleOCR doesn't bring, so token ids are made up.
FORMULAS = {"LaTeXOCR": 64, "UniMERNet": 160, "PP-FormulaNet-S": 64, "PP-FormulaNet-L": SIDE}
# Settings that make inputs and sequences short, wherever a config has them.
SMALLER = {
    "max_new_tokens": 6,
    "encoder_depth": 3,
    "decoder_layers": 2,
    "pretrained": None,
}


def shrunk(config: Any) -> Any:
    if isinstance(config, list):
        return [shrunk(item) for item in config]
    if not isinstance(config, dict):
        return config
    config = {key: SMALLER.get(key, shrunk(item)) for key, item in config.items()}
    if config.get("max_text_length", 0) > 100:
        config["max_text_length"] = 12
    for key in ("max_len", "image_size"):
        if isinstance(config.get(key), int):
            config[key] = min(config[key], SIDE)
    if "kernel_num" in config and "size" in config:
        config["size"] = SIDE
    for key in ("size", "image_shape"):
        if isinstance(config.get(key), list) and len(config[key]) == 2 and min(config[key]) > 224:
            config[key] = [SIDE, SIDE]
    return config


def networks(architecture: dict) -> list[dict]:
    return list(architecture.get("Models", {"": architecture}).values())


def size_heads(config: dict) -> None:
    """Tell the heads and losses how many characters there are, as the trainer does."""
    from ppocr.postprocess import build_post_process

    if config["Architecture"]["model_type"] not in ("rec", "table"):
        return
    count = len(build_post_process(config["PostProcess"], config["Global"]).character)
    for network in networks(config["Architecture"]):
        if network["Head"]["name"] == "MultiHead":
            extra = {"CTCLabelDecode": 0, "SARLabelDecode": 2, "NRTRLabelDecode": 3}
            network["Head"]["out_channels_list"] = {name: count + more for name, more in extra.items()}
        else:
            network["Head"]["out_channels"] = count
    for loss in config["Loss"].get("loss_config_list", []):
        for name in loss.keys() & {"SARLoss", "DistillationSARLoss"}:
            loss[name] = (loss[name] or {}) | {"ignore_index": count + 1}
    if config["PostProcess"]["name"] == "SARLabelDecode":
        config["Loss"]["ignore_index"] = count - 1


def sample(kind: str, algorithm: str) -> dict:
    """A record as the toolkit's data sets hand it to their transforms."""
    import cv2
    from PIL import Image

    side = 2 * SIDE if algorithm == "FCE" else SIDE  # Its coarsest map needs some background.
    shape = (32, 100) if kind in ("rec", "cls") else (side, side)
    pixels = (128 + 50 * noise("image", *shape, 3)).clip(0, 255).astype("uint8")
    record: dict = {"image": cv2.imencode(".png", pixels)[1].tobytes(), "img_path": "image.png"}
    if kind == "table":
        cells = [{"tokens": list(TEXT), "bbox": [*box[0], *box[2]]} for box in BOXES]
        return record | {"cells": cells, "structure": ["<tr>", *["<td>", "</td>"] * 2, "</tr>"]}
    if kind == "sr":
        return {"image_hr": Image.fromarray(pixels), "image_lr": Image.fromarray(pixels), "label": TEXT}
    if kind in ("det", "e2e"):
        label = json.dumps([{"transcription": TEXT, "points": box} for box in BOXES])
        return record | {"label": label, "scale_factor": (1.0, 1.0)}
    text = "0" if kind == "cls" else ["x", "+", "1"] if algorithm == "CAN" else TEXT
    return record | {"label": text, "fast_label": noise("word vector", 300), "valid_ratio": 1.0}


def make_batch(config: dict) -> list[np.ndarray]:
    import ppocr.data

    kind, algorithm = config["Architecture"]["model_type"], config["Architecture"]["algorithm"]
    if algorithm in FORMULAS:
        tokens = np.array([[0, 11, 25, 37, 19, 2]])
        return [noise("image", 1, 1, *[FORMULAS[algorithm]] * 2), tokens, np.ones_like(tokens)]
    if algorithm == "TableAttn":  # Its head is made for one size of image.
        config["Train"]["dataset"]["transforms"].insert(-2, {"PaddingTableImage": {"size": [488, 488]}})
    if algorithm == "SDMGR":
        corners = np.array([[[*box[0], *box[2]] for box in BOXES]], "float32")
        texts, labels = np.array([[[3, 9, 4], [7, 5, -1]]], "float32"), np.array([[[1, -1, 0], [2, 0, -1]]])
        inputs = [noise("image", 1, 3, SIDE, SIDE), noise("relations", 1, 2, 2, 5), texts, corners, labels]
        return [*inputs, np.array([[2, 3]]), np.array([[SIDE, SIDE]])]

    dataset = config["Eval" if config["Train"]["dataset"]["name"] == "MultiScaleDataSet" else "Train"][
        "dataset"
    ]
    steps = [step for step in dataset["transforms"] if not SKIPPED.search(next(iter(step)))]
    operators = ppocr.data.create_operators(steps, config["Global"] | {"batch_size": 1})
    record = sample(kind, algorithm)
    if config["Architecture"].get("Head", {}).get("loc_reg_num") == 8:
        for cell, box in zip(record["cells"], BOXES):
            cell["bbox"] = np.ravel(box).tolist()
    # A transform gives None when its random crop has lost the text.
    fields = next(filter(None, (ppocr.data.transform(dict(record), operators) for _ in range(20))))
    if algorithm == "CAN":
        return list(ppocr.data.collate_fn.DyMaskCollator()([fields]))
    # One transform makes a whole batch, of an image's rotations.
    return fields if np.ndim(fields[0]) == 4 else [np.asarray(field)[None] for field in fields]


def build(repository: Path, config: dict) -> Case:
    import ppocr.data.collate_fn  # noqa: F401
    from ppocr.losses import build_loss
    from ppocr.modeling.architectures import build_model

    import paddle

    os.chdir(repository)  # Configs name their dictionaries from here.
    config = shrunk(config)
    kind, algorithm = config["Architecture"]["model_type"], config["Architecture"]["algorithm"]
    if algorithm not in (*FORMULAS, "CAN"):
        size_heads(config)
    batch = [
        item.tolist() if item.dtype.kind == "U" else paddle.to_tensor(item) for item in make_batch(config)
    ]
    model, loss = build_model(config["Architecture"]), build_loss(config["Loss"])
    if isinstance(loss, paddle.nn.Layer):
        from .step import set_weights

        set_weights(loss)

    def forward() -> Any:
        if kind == "table" or any(
            net["algorithm"] in WITH_TARGETS for net in networks(config["Architecture"])
        ):
            return model(batch[0], data=batch[1:])
        if kind in ("kie", "sr") or algorithm in FORMULAS:
            return model(batch)
        return model(batch[:3] if algorithm == "CAN" else batch[0])

    # The formula models predict by sampling, or with functions of Paddle 3. SEED's beam search fails on Paddle.
    return Case(model, lambda: loss(forward(), batch), None if algorithm in (*FORMULAS, "SEED") else forward)


def architectures(repository: Path) -> dict[str, Callable[[], Case]]:
    import yaml

    sys.path.insert(0, str(repository))
    import ppocr.data
    import ppocr.losses
    import ppocr.modeling.architectures
    import ppocr.postprocess  # noqa: F401

    found: dict[Any, Any] = {}
    for path in sorted(
        repository.glob("configs/**/*.yml"),
        key=lambda path: (not path.stem.startswith("en_"), len(path.stem), path),
    ):
        text = path.read_text(encoding="utf-8")
        # These backbones download their weights whatever the config says.
        if "Architecture" not in text or re.search("Layout|PPLCNetV2_base", text):
            continue
        config = yaml.load(text, yaml.CLoader)
        parts = ("Transform", "Backbone", "Neck", "Head")
        design = frozenset(
            (net["algorithm"], *((net.get(part) or {}).get("name") for part in parts))
            for net in networks(config["Architecture"])
        )
        key = (design, config["Loss"]["name"])
        found.setdefault(key, (path.stem, partial(build, repository, config)))
    return dict(sorted(found.values(), key=lambda item: item[0]))


def workflow(job: Job) -> None:
    """PP-OCRv4's English recogniser."""
    write_data(job.folder, "words")
    dictionary = job.repository / "ppocr/utils/en_dict.txt"
    steps = [
        {"DecodeImage": {"img_mode": "BGR"}},
        {"MultiLabelEncode": {"gtc_encode": "NRTRLabelEncode"}},
        {"KeepKeys": {"keep_keys": ["image", "label_ctc", "label_gtc", "length", "valid_ratio"]}},
    ]
    settings: dict[str, object] = {
        "Global.use_gpu": False,
        "Global.distributed": False,
        "Global.epoch_num": 4,
        "Global.print_batch_step": 1,
        "Global.log_smooth_window": 1,
        "Global.save_epoch_step": 2,
        "Global.eval_batch_step": [0, 4],
        "Global.save_model_dir": "output",
        "Global.character_dict_path": str(dictionary),
        "Global.infer_img": "images",
        "Optimizer.lr.warmup_epoch": 1,
        "Train.dataset.transforms": steps,
        "Train.sampler.scales": [[320, 48]],
        "Train.sampler.first_bs": COUNT,
    }
    for part in ("Train", "Eval"):
        settings[f"{part}.dataset.data_dir"] = "."
        settings[f"{part}.dataset.label_file_list"] = ["list.txt"]
        settings[f"{part}.loader.num_workers"] = 1

    def command(script: str, **more: str) -> list[object]:
        options = settings | {f"Global.{key}": value for key, value in more.items()}
        config = job.repository / "configs/rec/PP-OCRv4/en_PP-OCRv4_rec.yml"
        overrides = [f"{key}={json.dumps(value)}" for key, value in options.items()]
        return [job.repository / "tools" / script, "-c", config, "-o", *overrides]

    pattern = r" loss: ([^,]+),"
    start = str(job.save_weights("ocr", "en_PP-OCRv4_rec"))
    losses = job.read(
        "loss", pattern, job.run_repeatably("train", *command("train.py", pretrained_model=start))
    )
    job.require(losses[-1] < losses[0], f"the loss did not fall: {losses}")
    resume = command("train.py", checkpoints="output/iter_epoch_2", save_model_dir="resumed")
    resumed = job.read("resumed loss", pattern, job.run_repeatably("resume", *resume))
    job.require_close("resumed losses", resumed, losses[2:])

    trained = "resumed/latest"
    log = job.run("evaluate", *command("eval.py", checkpoints=trained))
    job.read("edit distance", r"norm_edit_dis:(\S+)", log, compared=False)
    log = job.run("predict", *command("infer_rec.py", pretrained_model=trained))
    direct = job.read("score", r"result: .*\t(\S+)", log, compared=False)
    job.require(np.ptp(direct) > 1e-4, f"every image has the same score: {direct}")
    job.run("export", *command("export_model.py", pretrained_model=trained, save_inference_dir="exported"))
    options = f"--use_gpu=False --image_dir=images --rec_model_dir=exported --rec_char_dict_path={dictionary}"
    log = job.run("predict-exported", job.repository / "tools/infer/predict_rec.py", *options.split(" ", 3))
    deployed = job.read("exported score", r"Predicts of .*, (\S+)\)", log, compared=False)
    job.require_close("the export's scores", deployed, direct, within=1e-5)
