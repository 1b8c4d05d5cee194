"""A PaddleDetection model from its config, with a made-up batch from the config's own readers."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from ppdet.core.workspace import create, load_config
from ppdet.data.reader import BatchCompose, Compose
from ppdet.modeling import backbones, necks

import paddle

from . import Case
from .arrays import noise
from .step import image, set_weights

# The transforms that make targets and batches. The others decode, resize or augment images.
KEPT = ("Gt2", "Poly2", "Bbox", "NormalizeBox", "Permute", "PadB", "PadGT", "PadRGT", "PadMask")
PICTURE = ("image", "pad_mask", "img_whwh", "ori_shape", "scale_factor_whwh")
# Fractions of the image's side.
BOXES = np.array([[0.07, 0.11, 0.53, 0.82], [0.42, 0.23, 0.93, 0.66], [0.6, 0.69, 0.79, 0.94]], "float32")
# Options that make a model cheaper, for any part that has them.
SMALLER = {
    "batch_size_per_im": 16,
    "post_nms_top_n": 24,
    "keep_top_k": 12,
    "max_per_img": 12,
    "num_top_queries": 12,
    "num_queries": 24,
    "num_proposals": 12,
    "num_encoder_layers": 2,
    "num_decoder_layers": 2,
    "num_denoising": 12,
    "num_convs": 2,
    "stacked_convs": 2,
    "dim_feedforward": 64,
    "num_hidden_layers": 1,
    "num_classes": 3,
    "sample_num": 64,
    "depth_mult": 0.33,
    "width_mult": 0.5,
}


def shrink(config: Any, side: int) -> None:
    for key, value in config.items():
        if key in SMALLER and isinstance(value, int | float):
            config[key] = min(value, SMALLER[key])
        elif key in ("pretrained", "eval_size"):
            config[key] = None
        elif key == "img_size":
            config[key] = [side, side]
        elif isinstance(value, dict):
            shrink(value, side)


def record(side: int, classes: int) -> dict[str, Any]:
    """What a data set gives for one image."""
    boxes = BOXES * side
    column = np.arange(len(boxes), dtype="int32")[:, None]
    return {
        "image": noise("image", side, side, 3),
        "im_id": np.array([0]),
        "h": side,
        "w": side,
        "im_shape": np.array([side, side], "float32"),
        "scale_factor": np.ones(2, "float32"),
        "gt_bbox": boxes,
        "gt_class": column % classes,
        "is_crowd": 0 * column,
    }


def polygons(side: int) -> list:
    return [[[x0, y0 + 3, x1 - 2, y0, x1, y1 - 3, x0 + 2, y1]] for x0, y0, x1, y1 in (BOXES * side).tolist()]


def kept(reader: dict, kind: str) -> list[dict]:
    return [step for step in reader.get(kind) or [] if next(iter(step)).startswith(KEPT)]


def box_batch(config: Any, side: int) -> dict[str, Any]:
    reader, sample = config.TrainReader, record(side, config.num_classes)
    steps = kept(reader, "sample_transforms"), kept(reader, "batch_transforms")
    for step in steps[0]:
        step.get("Gt2CenterNetTarget", {})["num_classes"] = config.num_classes
    names = " ".join(name for part in steps for step in part for name in step)
    data = config.TrainDataset
    fields = (data if isinstance(data, dict) else vars(data)).get("data_fields") or ()
    identities = np.arange(len(BOXES), dtype="int32")[:, None]
    if "gt_poly" in fields:
        sample["gt_poly"] = polygons(side)
    if "gt_ide" in fields:
        sample |= {"gt_ide": identities, "gt_score": np.ones((len(BOXES), 1), "float32")}
    if "Gt2Center" in names:
        sample |= {"center": np.array([side / 2, side / 2], "float32"), "scale": float(side)}
    if "Gt2CenterTrack" in names:
        sample |= {"gt_track_id": identities, "pre_image": sample["image"][::-1].copy()}
        sample |= {f"pre_{key}": sample[key].copy() for key in ("gt_bbox", "gt_class", "gt_track_id")}
        sample["trans_input"] = np.eye(2, 3)
    sample = Compose(steps[0], config.num_classes)(sample)
    return BatchCompose(steps[1], config.num_classes, reader.get("collate_batch", True))([sample])


def pose_batch(config: Any, side: int) -> dict[str, Any]:
    joints, small = config.num_joints, side // 4
    tags = np.zeros((1, 30, joints, 4), "int64")
    tags[0, :2] = np.random.randint(0, small, (2, joints, 4))
    tags[..., 0], tags[0, :2, :, 3] = np.arange(joints), 1
    return {
        "image": noise("image", 1, 3, side, side),
        "target": np.abs(noise("target", 1, joints, small, small)),
        "target_weight": np.ones((1, joints, 1), "float32"),
        **{f"heatmap_gt{n}x": np.abs(noise("heat", 1, joints, n * small, n * small)) for n in (1, 2)},
        **{f"mask_{n}x": np.ones((1, n * small, n * small), "float32") for n in (1, 2)},
        "tagmap": tags,
        **{f"joints_{n}d": noise("joints", 1, joints, n) for n in (2, 3)},
        **{f"has_{n}d_joints": np.ones(1, "int64") for n in (2, 3)},
        "mjm_mask": np.ones((1, joints + 1, 1), "float32"),
    }


def as_tensors(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: as_tensors(item) for key, item in value.items()}
    return [as_tensors(item) for item in value] if isinstance(value, list) else paddle.to_tensor(value)


def keep_signal_alive(model: Any) -> None:
    """Give each batch norm the size of its first input, to a power of four, so both sides agree on it.

    Without this the picture fades in a deep network, every box has the same score, and rounding ranks them.
    """
    scaled = set()

    def scale(layer: Any, inputs: tuple) -> None:
        if id(layer) not in scaled:
            scaled.add(id(layer))
            size = 4.0 ** np.round(np.log2(np.mean(np.square(inputs[0].numpy(), dtype="float64")) + 1e-6) / 2)
            layer._variance.set_value((layer._variance * float(size)).numpy())

    for layer in model.sublayers():
        if hasattr(layer, "_variance"):
            layer.register_forward_pre_hook(scale)


def keep_proposals_upright(model: Any, inputs: tuple) -> None:
    """Sparse R-CNN's first boxes are weights, and their sides can't be negative."""
    for name, weight in model.named_parameters():
        if "init_proposal_b" in name:
            weight.set_value(np.abs(weight.numpy()))


def build(path: Path) -> Case:
    config = load_config(str(path))
    side = {"SSD": 300, "METRO_Body": 224, "HigherHRNet": 64, "YOLOX": 64}.get(config.architecture, 128)
    shrink(config, side)
    if "Res5Head" not in str(config.BBoxHead.get("head")):  # That head is the last stage of a ResNet-50.
        config.ResNet.update(depth=18, groups=1, base_width=64)
    config["mot_metric"] = False  # Predict boxes, not tracks.
    # The trainer takes these from its data set.
    config["JDEEmbeddingHead"]["num_identities"] = len(BOXES) + 1
    config["FairMOTEmbeddingHead"]["num_identities_dict"] = {0: len(BOXES) + 1}
    model = create(config.architecture)
    keep_signal_alive(model)
    model.register_forward_pre_hook(keep_proposals_upright)
    batch = (pose_batch if "num_joints" in config else box_batch)(config, side)
    whole = record(side, 1)
    picture = {key: whole[key][None] for key in ("im_id", "im_shape", "scale_factor")}
    picture |= {key: np.stack(batch[key]) for key in PICTURE if key in batch}
    # HigherHRNet groups its keypoints in ragged arrays, which NumPy has refused since 1.24.
    predict = None if config.architecture == "HigherHRNet" else lambda: model(as_tensors(picture))
    return Case(model, lambda: model(as_tensors(batch) | {"epoch_id": 200}), predict)


def build_features(backbone_name: str, neck_name: str) -> Case:
    backbone, neck = getattr(backbones, backbone_name)(), getattr(necks, neck_name)
    model = paddle.nn.Sequential(backbone, neck(**neck.from_config({}, backbone.out_shape)))
    return Case(model, lambda: model({"image": image(1, 3, 128, 128)}))


def save_fixed_weights(config: str, path: str) -> None:
    loaded = load_config(config)
    model = create(loaded.architecture)
    set_weights(model)
    keep_signal_alive(model)
    model.eval()
    model.head(model.neck(model.backbone({"image": image(1, 3, *loaded.eval_size)})))
    paddle.save(model.state_dict(), path)


if __name__ == "__main__":
    save_fixed_weights(*sys.argv[1:])
