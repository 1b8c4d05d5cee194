"""PaddleSeg: each model that it registers, with the loss of its config, and each family of backbones."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from . import Case
from .arrays import noise
from .pictures import COUNT, write_data
from .workflow import Job

TITLE = "PaddleSeg 2.8"
REPOSITORY = "PaddleSeg"
WORKFLOW_API = "2.4"

CLASSES = 19
# An empty checkpoint, for the backbones that insist on a file.
NO_WEIGHTS = "empty.pdparams"
# The smallest of each family that no model below brings along.
BACKBONES = "Xception41_deeplab ShuffleNetV2_x0_25 UHRNet_W18_Small Lite_HRNet_18 HRFormer_small".split()
# Models whose first config by name isn't their smallest.
CONFIGS = """maskformer/*tiny* segnext/*mscan_t* topformer/*tiny* pp_mobileseg/*tiny* rtformer/*slim*
    ocrnet/*hrnetw18* fcn/*hrnetw18* stdcseg/*stdc1*""".split()
# What configs ask for, and the smallest backbone that has the same outputs.
SMALLER = {
    "ResNet101_vd": {"type": "ResNet50_vd"},
    "HRNet_W18": {"type": "HRNet_W18_Small_V2"},
    "ViT_large_patch16_384": {"type": "VisionTransformer", "embed_dim": 96, "depth": 24},
    "PixelContrastCrossEntropyLoss": {"max_views": 4},
}
NO_CONFIG: dict[str, dict] = {
    "SINet": {},
    "MLATransformer": {
        "backbone": {"type": "ResNet18_vd"},
        "in_channels": [64, 128, 256, 512],
        "mlahead_channels": 64,
    },
}
# Models that need a larger image than 64 by 64.
SIZES = {"HarDNet": 128, "RTFormer": 128, "LPSNet": 128, "DDRNet_23": 128}


def shrunk(config: Any) -> Any:
    """A config with no pretrained weights, and the smallest backbone."""
    if isinstance(config, list):
        return [shrunk(item) for item in config]
    if not isinstance(config, dict):
        return config
    config = {key: None if key == "pretrained" else shrunk(item) for key, item in config.items()}
    if "num_classes" in config:
        config["num_classes"] = CLASSES
    config |= SMALLER.get(config.get("type"), {})
    if config.get("type") in ("VisionTransformer", "CAE"):
        config |= {"img_size": 64, "pretrained": NO_WEIGHTS}
    return config


def batch(size: int, classes: int) -> dict:
    from paddleseg.transforms import functional

    import paddle

    label = np.kron((noise("label", 4, 4) * 99).astype("int64") % classes, np.ones((size // 4,) * 2, "int64"))
    label[:3] = 255
    data = {"img": noise("image", 3, size, size), "label": label}
    data["edge"] = functional.mask_to_binary_edge(label, radius=2, num_classes=classes).astype("int64")
    return {name: paddle.to_tensor(value[None]) for name, value in data.items()}


def build_model(config: dict) -> Case:
    from paddleseg.core.train import loss_computation
    from paddleseg.cvlibs import SegBuilder

    import paddle

    from .step import set_weights

    paddle.save({}, NO_WEIGHTS)
    config, builder = shrunk(config), SegBuilder(None)
    model = builder.build_component(config["model"] | {"num_classes": CLASSES})
    data = batch(SIZES.get(config["model"]["type"], 64), CLASSES)
    types = [builder.build_component(loss) for loss in config["loss"]["types"]]
    set_weights(paddle.nn.LayerList(types))

    def train() -> Any:
        logits = model(data["img"])
        if config["model"]["type"] == "MaskFormer":  # Paddle has no CPU kernel for a step of its loss.
            return logits
        count = len(logits) if len(types) == 1 else 1
        losses = {"types": types * count, "coef": [1] * len(types) * count}
        return logits, loss_computation(logits, data["label"], data["edge"], losses)

    return Case(model, train, lambda: model(data["img"]))


def build_backbone(name: str) -> Case:
    from paddleseg.cvlibs import manager

    from .step import image

    model, x = manager.BACKBONES[name](), image(1, 3, 64, 64)
    return Case(model, lambda: model(x), lambda: model(x))


def architectures(repository: Path) -> dict[str, Callable[[], Case]]:
    from paddleseg.cvlibs import manager
    from paddleseg.cvlibs.config import parse_from_yaml

    plain = {"types": [{"type": "CrossEntropyLoss"}]}
    configs = {
        name: {"model": {"type": name, **options}, "loss": plain} for name, options in NO_CONFIG.items()
    }
    for pattern in [*CONFIGS, "[a-z]*/*"]:
        for path in sorted(repository.glob(f"configs/{pattern}.yml")):
            config = parse_from_yaml(str(path))
            if "model" in config:
                configs.setdefault(config["model"]["type"], {"loss": plain} | config)
    models = {name: partial(build_model, configs[name]) for name in sorted(manager.MODELS.components_dict)}
    return {**models, **{name: partial(build_backbone, name) for name in BACKBONES}}


def workflow(job: Job) -> None:
    """PP-LiteSeg, from the quick start's config."""
    write_data(job.folder, "masks")
    data = {"dataset_root": ".", "num_classes": CLASSES, "transforms": [{"type": "Normalize"}]}
    config = {
        "_base_": str(job.repository / "configs/quick_start/pp_liteseg_optic_disc_512x512_1k.yml"),
        "batch_size": COUNT,
        "iters": 4,
        "train_dataset": data | {"train_path": "list.txt"},
        "val_dataset": data | {"val_path": "list.txt"},
        "lr_scheduler": {"learning_rate": 0.002},
        "model": {
            "arm_out_chs": [32, 64, 128],
            "seg_head_inter_chs": [32, 64, 64],
            "backbone": {"type": "STDC1", "pretrained": None},
            "pretrained": str(job.save_weights("seg", "PPLiteSeg")),
        },
    }
    (job.folder / "config.yml").write_text(json.dumps(config))
    tools, common = job.repository / "tools", ["--config", "config.yml"]
    train = [tools / "train.py", *common, *"--device cpu --do_eval --log_iters 1 --save_interval 2".split()]
    losses = job.read("loss", r" loss: ([^,]+),", job.run("train", *train, "--num_workers", 1))
    job.require(losses[-1] < losses[0], f"the loss did not fall: {losses}")
    log = job.run("resume", *train, "--resume_model", "output/iter_2", "--save_dir", "resumed")
    job.require_close("resumed losses", job.read("resumed loss", r" loss: ([^,]+),", log), losses[2:])

    common += ["--model_path", "resumed/iter_4/model.pdparams"]
    log = job.run("evaluate", tools / "val.py", *common, "--device", "cpu")
    job.read("accuracy", r" Acc: (\S+)", log, compared=False)
    images = ["--image_path", "images", "--device", "cpu", "--save_dir"]
    job.run("predict", tools / "predict.py", *common, *images, "direct")
    job.run("export", tools / "export.py", *common, "--save_dir", "exported")
    deploy = job.repository / "deploy/python/infer.py"
    job.run("predict-exported", deploy, "--config", "exported/deploy.yaml", *images, "deployed")
    direct, deployed = (
        np.array([Image.open(job.folder / folder / f"{index}.png") for index in range(COUNT)])
        for folder in ("direct/pseudo_color_prediction", "deployed")
    )
    job.require_close("share of pixels on which the export agrees", np.mean(direct == deployed), 1.0)
    job.require(len(np.unique(deployed)) > 1, "every pixel has the same class")
