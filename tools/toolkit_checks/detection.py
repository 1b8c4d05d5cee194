"""PaddleDetection: a spread of its configs, and PicoDet through its own commands."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from . import Case
from .workflow import Job

TITLE = "PaddleDetection 2.6"
REPOSITORY = "PaddleDetection"
WORKFLOW_API = "2.4"

# Chosen to cover the detectors, backbones, necks, heads, assigners, losses and post-processes.
CONFIGS = """
cascade_rcnn/cascade_mask_rcnn_r50_fpn_1x_coco
centernet/centernet_shufflenetv2_140e_coco
convnext/yolox_convnext_s_36e_coco
dcn/cascade_rcnn_dcn_r50_fpn_1x_coco
deformable_detr/deformable_detr_r50_1x_coco
detr/detr_r50_1x_coco
dino/dino_r50_4scale_1x_coco
face_detection/blazeface_fpn_ssh_1000e
faster_rcnn/faster_rcnn_swin_tiny_fpn_1x_coco
fcos/fcos_r50_fpn_1x_coco
few-shot/faster_rcnn_r50_vd_fpn_1x_coco_cotuning_roadsign
few-shot/ppyoloe_plus_crn_s_80e_contrast_pcb
gfl/gflv2_r50_fpn_1x_coco
gn/cascade_rcnn_r50_fpn_gn_2x_coco
hrnet/faster_rcnn_hrnetv2p_w18_1x_coco
keypoint/higherhrnet/higherhrnet_hrnet_w32_512
keypoint/tiny_pose/tinypose_128x96
mask_rcnn/mask_rcnn_r50_1x_coco
mot/centertrack/centertrack_dla34_70e_mot17
mot/fairmot/fairmot_dla34_30e_576x320
mot/fairmot/fairmot_enhance_hardnet85_30e_1088x608
mot/jde/jde_darknet53_30e_576x320
picodet/legacy_model/picodet_s_320_coco
picodet/picodet_s_320_coco_lcnet
picodet/picodet_s_416_coco_npu
pose3d/metro3d_24kpts
ppyolo/ppyolo_r18vd_coco
ppyolo/ppyolo_tiny_650e_coco
ppyolo/ppyolov2_r50vd_dcn_365e_coco
ppyoloe/ppyoloe_plus_crn_s_80e_coco
ppyoloe/ppyoloe_plus_crn_t_auxhead_300e_coco
ppyoloe/distill/ppyoloe_plus_crn_s_80e_coco_distill
queryinst/queryinst_r50_fpn_1x_pro100_coco
rcnn_enhance/faster_rcnn_enhance_3x_coco
res2net/mask_rcnn_res2net50_vb_26w_4s_fpn_2x_coco
retinanet/retinanet_r50_fpn_1x_coco
rotate/fcosr/fcosr_x50_3x_dota
rotate/ppyoloe_r/ppyoloe_r_crn_s_3x_dota
rotate/s2anet/s2anet_1x_spine
smalldet/ppyoloe_plus_sod_crn_l_80e_coco
solov2/solov2_r50_fpn_1x_coco
sparse_rcnn/sparse_rcnn_r50_fpn_3x_pro100_coco
ssd/ssd_mobilenet_v1_300_120e_voc
ssd/ssd_vgg16_300_240e_voc
ssd/ssdlite_ghostnet_320_coco
tood/tood_r50_fpn_1x_coco
ttfnet/pafnet_lite_mobilenet_v3_20x_coco
vitdet/ppyoloe_vit_base_csppan_cae_36e_coco
yolof/yolof_r50_c5_1x_coco
yolov3/yolov3_mobilenet_v1_270e_coco
yolox/yolox_nano_300e_coco
"""
IN_NO_CONFIG = [("SENet", "BiFPN"), ("ESNet", "ESPAN")]

SIDE = 192
# PicoDet as it is published, but on the made-up data and with no augmentation.
SETTINGS = """
_BASE_: [BASE_CONFIG]
use_gpu: false
pretrain_weights: start.pdparams
num_classes: 2
epoch: 3
snapshot_epoch: 1
log_iter: 1
worker_num: 2
eval_size: [SIDE, SIDE]
PicoHeadV2: {static_assigner_epoch: 2}
LearningRate:
  base_lr: 0.0002
  schedulers: [!CosineDecay {max_epochs: 6, use_warmup: false}]
TrainDataset: !COCODataSet
  {dataset_dir: data, image_dir: ., anno_path: boxes.json, data_fields: [image, gt_bbox, gt_class, is_crowd]}
EvalDataset: !COCODataSet {dataset_dir: data, image_dir: ., anno_path: boxes.json}
TestDataset: !ImageFolder {dataset_dir: data, anno_path: boxes.json}
TrainReader:
  sample_transforms: &steps
    - Decode: {}
    - Resize: {interp: 2, target_size: [SIDE, SIDE], keep_ratio: false}
    - NormalizeImage: {is_scale: true, mean: [0.5, 0.5, 0.5], std: [0.25, 0.25, 0.25]}
    - Permute: {}
  batch_transforms: [PadGT: {}]
  batch_size: 4
  shuffle: false
EvalReader: {sample_transforms: *steps}
TestReader: {sample_transforms: *steps, inputs_def: {image_shape: [1, 3, SIDE, SIDE]}}
"""


def architectures(repository: Path) -> dict[str, Callable[[], Case]]:
    from .detection_models import build, build_features

    paths = [repository / "configs" / f"{name}.yml" for name in CONFIGS.split()]
    found = {path.stem: partial(build, path) for path in paths}
    return found | {"_".join(parts): partial(build_features, *parts) for parts in IN_NO_CONFIG}


def make_data(folder: Path) -> None:
    """Eight pictures, each of a red and a green box on noise, in COCO's format."""
    draw = np.random.RandomState(0).randint
    images, boxes = list[Any](), list[Any]()
    folder.mkdir()
    for index in range(8):
        picture = draw(0, 90, (SIDE, SIDE, 3)).astype("uint8")
        for kind in range(2):
            x, y, w, h = map(int, (*draw(0, SIDE // 2, 2), *draw(SIDE // 4, SIDE // 2, 2)))
            picture[y : y + h, x : x + w, kind] = 230
            box = {"bbox": [x, y, w, h], "area": w * h, "iscrowd": 0, "category_id": kind + 1}
            boxes.append(box | {"id": len(boxes) + 1, "image_id": index})
        Image.fromarray(picture).save(folder / f"{index}.png")
        images.append({"id": index, "file_name": f"{index}.png", "width": SIDE, "height": SIDE})
    kinds = [{"id": 1, "name": "red"}, {"id": 2, "name": "green"}]
    (folder / "boxes.json").write_text(
        json.dumps({"images": images, "annotations": boxes, "categories": kinds})
    )


def best_scores(path: Path) -> list[float]:
    return sorted((box["score"] for box in json.loads(path.read_text())), reverse=True)[:5]


def workflow(job: Job) -> None:
    make_data(job.folder / "data")
    base = json.dumps(str(job.repository / "configs/picodet/picodet_xs_320_coco_lcnet.yml"))
    (job.folder / "boxes.yml").write_text(SETTINGS.replace("BASE_CONFIG", base).replace("SIDE", str(SIDE)))
    job.run("prepare", "-m", "toolkit_checks.detection_models", "boxes.yml", "start.pdparams")

    def tool(stage: str, script: str, *options: str) -> str:
        return job.run(stage, job.repository / "tools" / script, "-c", "boxes.yml", *options)

    losses = job.read("training losses", r" loss: ([\d.]+)", tool("train", "train.py", "--eval"))
    job.require(sum(losses[2:4]) < sum(losses[:2]), f"the loss doesn't fall: {losses}")
    log = tool("resume", "train.py", "-r", "output/boxes/1", "-o", "save_dir=resumed")
    resumed = job.read("resumed losses", r" loss: ([\d.]+)", log)
    job.require(np.allclose(resumed, losses[4:], rtol=1e-3), f"resuming gives {resumed}, not {losses[4:]}")

    weights = "-o", "weights=resumed/boxes/model_final"
    job.read("recall", r"\(AR\).* all \| maxDets=100 \] = (\S+)", tool("evaluate", "eval.py", *weights))
    want = best_scores(job.folder / "bbox.json")
    tool("export", "export_model.py", "--output_dir", "exported", *weights)
    options = "--model_dir exported/boxes --image_dir data --output_dir predicted --save_results"
    job.run("predict", job.repository / "deploy/python/infer.py", *options.split(), "--save_images", "False")
    got = job.figures["best scores"] = best_scores(job.folder / "predicted/bbox.json")
    job.require(got and np.allclose(got, want, atol=1e-4), f"the export scores {got}, and the model {want}")
