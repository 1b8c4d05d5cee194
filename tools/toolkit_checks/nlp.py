"""PaddleNLP: each model of `paddlenlp.transformers`, and a classifier through its Trainer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from . import Case
from .workflow import Job

TITLE = "PaddleNLP 2.8"
REPOSITORY = ""  # Its package has all that is needed.
WORKFLOW_API = "2.6"

TRAINING = """--device cpu --do_train --do_eval --num_train_epochs 3 --per_device_train_batch_size 4
--gradient_accumulation_steps 2 --learning_rate 2e-3 --weight_decay 0.01 --warmup_steps 2 --logging_steps 1
--save_steps 3 --evaluation_strategy epoch --disable_tqdm true --report_to none"""


def architectures(repository: Path) -> dict[str, Callable[[], Case]]:
    from .nlp_models import build, model_classes

    return {name: partial(build, model_class) for name, model_class in model_classes().items()}


def workflow(job: Job) -> None:
    program = "-m", "toolkit_checks.nlp_finetune"
    env = {"PPNLP_HOME": str(job.folder / "home")}
    job.run("prepare", *program, "prepare", env=env)

    train = *program, "train", *TRAINING.split(), "--output_dir"
    log = job.run("train", *train, "trained", env=env)
    losses = job.read("training losses", r" loss: ([\d.]+),", log)
    job.require(losses[-1] < losses[0], f"the loss doesn't fall: {losses}")
    job.read("evaluation loss", r"final loss (\S+)", log)
    job.read("accuracy", r"final loss \S+ accuracy (\S+)", log)

    # The Trainer repeats its order of samples only when it resumes inside the first epoch.
    log = job.run("resume", *train, "resumed", "--resume_from_checkpoint", "trained/checkpoint-3", env=env)
    resumed = job.read("resumed losses", r" loss: ([\d.]+),", log)
    job.require(np.allclose(resumed, losses[3:], atol=1e-5), f"resuming gives {resumed}, not {losses[3:]}")

    job.run("export", *program, "export", env=env)
    job.run("predict", *program, "predict", env=env)
    got, want = (np.load(job.folder / name / "logits.npy") for name in ("exported", "resumed"))
    job.require(np.allclose(got, want, atol=1e-4), f"the export predicts {got}, and the model {want}")
    job.figures["logits"] = got[:2].ravel().tolist()
