"""PaddleClas: the smallest size of each family of backbones."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import Case
from .pictures import COUNT, write_data
from .workflow import Job

TITLE = "PaddleClas 2.6"
REPOSITORY = "PaddleClas"
WORKFLOW_API = "2.6"

# A family is a source file. These files hold several designs, or don't list their smallest first.
CHOICES = {
    "resnet": "ResNet18 ResNet50_vd",
    "mobilenet_v3": "MobileNetV3_small_x0_35 MobileNetV3_large_x0_35",
    "mobilenet_v4": "MobileNetV4_conv_small MobileNetV4_hybrid_medium",
    "pp_lcnet": "PPLCNet_x0_25",
    "shufflenet_v2": "ShuffleNetV2_x0_25 ShuffleNetV2_swish",
    "distilled_vision_transformer": "DeiT_tiny_patch16_224 DeiT_tiny_distilled_patch16_224",
    "twins": "pcpvt_small alt_gvt_small",
    "hardnet": "HarDNet39_ds",
    "pvt_v2": "PVT_V2_B0 PVT_V2_B2_Linear",
    "foundation_vit": "CLIP_vit_base_patch32_224 BEiTv2_vit_base_patch16_224 MOCOV3_vit_small",
    "mobilevit_v3": "MobileViTV3_XXS MobileViTV3_x0_5",
    "resnet_variant": "ResNet50_last_stage_stride1 ResNet50_adaptive_max_pool2d ResNet50_metabin",
}
# Families that take only the size of image they were made for. The others get 64 by 64.
SIZES = {
    (224, 224): """vgg vgg_variant alexnet googlenet vision_transformer distilled_vision_transformer
        swin_transformer swin_transformer_variant cswin_transformer twins levit tnt foundation_vit
        foundation_vit_variant cae dsnet rednet mixnet uniformer""",
    (256, 256): "swin_transformer_v2",
    (112, 112): "mobilefacenet adaface_ir_net",
    (96, 96): "inception_v3 inception_v4",
    (32, 32): "wideresnet",
    (48, 320): "svtrnet",
}
ARGUMENTS: dict[str, dict] = {
    "UniFormer_small": {"pretrained": False},
    "WideResNet": {"depth": 10, "widen_factor": 2, "dropout": 0, "num_classes": 10},
}


def build(name: str, family: str) -> Case:
    from paddleclas.ppcls.arch import backbone

    from .step import image

    model = getattr(backbone, name)(**ARGUMENTS.get(name, {}))
    x = image(1, 3, *next((size for size, names in SIZES.items() if family in names.split()), (64, 64)))
    return Case(model, lambda: model(x), lambda: model(x))


def architectures(repository: Path) -> dict[str, Callable[[], Case]]:
    from paddleclas.ppcls.arch import backbone

    families: dict[str, str] = {}
    for name, value in vars(backbone).items():
        if name in backbone.__all__:
            families.setdefault(value.__module__.rpartition(".")[2], name)
    return {
        name: partial(build, name, family)
        for family, first in families.items()
        for name in CHOICES.get(family, first).split()
    }


def workflow(job: Job) -> None:
    """PP-LCNet, from its ImageNet config."""
    write_data(job.folder, "classes")
    settings: dict[str, object] = {
        "Global.device": "cpu",
        "Global.epochs": 4,
        "Global.seed": 1,
        "Global.print_batch_step": 1,
        "Global.save_interval": 2,
        "Global.eval_interval": 2,
        "Global.image_shape": [3, 64, 64],
        "Optimizer.lr.learning_rate": 0.001,
        "Optimizer.lr.warmup_epoch": 1,
        "Infer.infer_imgs": "images",
        "Infer.transforms.1.ResizeImage.resize_short": 64,
        "Infer.transforms.2.CropImage.size": 64,
        "Infer.PostProcess.class_id_map_file": None,
    }
    steps = [{"DecodeImage": {"to_rgb": True}}, {"NormalizeImage": {"order": ""}}]
    for part in ("DataLoader.Train", "DataLoader.Eval"):
        settings[f"{part}.dataset.image_root"] = "./"
        settings[f"{part}.dataset.cls_label_path"] = "./list.txt"
        settings[f"{part}.dataset.transform_ops"] = steps
        settings[f"{part}.sampler.batch_size"] = COUNT
        settings[f"{part}.loader.num_workers"] = 1

    def command(script: str, **more: object) -> list[object]:
        options = settings | {f"Global.{key}": value for key, value in more.items()}
        config = job.repository / "ppcls/configs/ImageNet/PPLCNet/PPLCNet_x0_25.yaml"
        return [job.repository / "tools" / script, "-c", config, *(f"-o{k}={v}" for k, v in options.items())]

    pattern = r"\[Train\].*\[Iter.* loss: ([^,]+),"
    start = job.save_weights("clas", "PPLCNet_x0_25")
    losses = job.read(
        "loss", pattern, job.run_repeatably("train", *command("train.py", pretrained_model=start))
    )
    job.require(losses[-1] < losses[0], f"the loss did not fall: {losses}")
    log = job.run_repeatably(
        "resume", *command("train.py", checkpoints="output/epoch_2", output_dir="resumed")
    )
    job.require_close("resumed losses", job.read("resumed loss", pattern, log), losses[2:])

    trained = "resumed/latest"
    log = job.run("evaluate", *command("eval.py", pretrained_model=trained))
    job.read("evaluation loss", r"\[Avg\].* loss: ([^,]+),", log, compared=False)
    direct = job.run("predict", *command("infer.py", pretrained_model=trained))
    job.run("export", *command("export_model.py", pretrained_model=trained))
    # With its graph optimizations on, Paddle 2.6.2 fails to make this predictor.
    options = """Global.infer_imgs=images Global.inference_model_dir=inference Global.use_gpu=False
        Global.enable_benchmark=False Global.enable_mkldnn=False Global.cpu_num_threads=1 Global.ir_optim=False
        PreProcess.transform_ops.0.ResizeImage.resize_short=64 PreProcess.transform_ops.1.CropImage.size=64
        PostProcess.Topk.class_id_map_file=None""".split()
    deploy = [
        job.repository / "deploy/python/predict_cls.py",
        "-c",
        job.repository / "deploy/configs/inference_cls.yaml",
    ]
    deployed = job.run("predict-exported", *deploy, *(f"-o{option}" for option in options))
    best = re.findall(r"class id\(s\): (\[.*?\])", deployed)
    same = len(best) == COUNT and best == re.findall(r"'class_ids': (\[.*?\])", direct)
    job.require(same, f"the export's five best classes, {best}, are not the model's")
    job.require(len(set(best)) > 1, "every image has the same classes")
