"""A program as PaddleNLP's users write them: fine-tunes a tiny ERNIE classifier on made-up sentences.

python -m toolkit_checks.nlp_finetune prepare|export|predict
python -m toolkit_checks.nlp_finetune train TRAINING_ARGUMENTS
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from paddlenlp import transformers
from paddlenlp.data import DataCollatorWithPadding
from paddlenlp.datasets import MapDataset
from paddlenlp.trainer import PdArgumentParser, Trainer, TrainingArguments

import paddle

from .step import set_weights

WORDS = {0: "bad poor dull slow", 1: "good fine nice fast"}
FILLERS = "the film was a very and"
SPECIAL = "[PAD] [UNK] [CLS] [SEP] [MASK]"


def sentences(count: int, seed: int) -> list[tuple[str, int]]:
    draw = np.random.RandomState(seed).choice
    return [
        (" ".join([*draw(FILLERS.split(), draw(4) + 1), *draw(WORDS[index % 2].split(), 3)]), index % 2)
        for index in range(count)
    ]


def prepare() -> None:
    words = " ".join([SPECIAL, FILLERS, *WORDS.values()]).split()
    Path("vocab.txt").write_text("\n".join(words) + "\n")
    transformers.ErnieTokenizer("vocab.txt").save_pretrained("start")
    config = transformers.ErnieConfig(
        vocab_size=len(words),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    model = transformers.ErnieForSequenceClassification(config)
    set_weights(model)
    model.save_pretrained("start")


def train(*options: str) -> None:
    [args] = PdArgumentParser(TrainingArguments).parse_args_into_dataclasses(list(options))
    tokenizer = transformers.AutoTokenizer.from_pretrained("start")

    def data_set(count: int, seed: int) -> Any:
        return MapDataset([{**tokenizer(text), "labels": label} for text, label in sentences(count, seed)])

    trainer = Trainer(
        model=transformers.AutoModelForSequenceClassification.from_pretrained("start"),
        args=args,
        data_collator=DataCollatorWithPadding(tokenizer),
        train_dataset=data_set(32, 0),
        eval_dataset=data_set(8, 1),
        tokenizer=tokenizer,
        compute_metrics=lambda got: {"accuracy": float(np.mean(got.predictions.argmax(1) == got.label_ids))},
    )
    trainer.train(args.resume_from_checkpoint)
    trainer.save_model()
    metrics = trainer.evaluate()
    print(f"final loss {metrics['eval_loss']} accuracy {metrics['eval_accuracy']}")
    np.save(Path(args.output_dir) / "logits.npy", trainer.predict(trainer.eval_dataset).predictions)


def export() -> None:
    model = transformers.AutoModelForSequenceClassification.from_pretrained("resumed")
    spec = [paddle.static.InputSpec([None, None], "int64", name) for name in ("input_ids", "token_type_ids")]
    transformers.export_model(model, spec, "exported")


def predict() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained("resumed")
    batch = tokenizer([text for text, _ in sentences(8, 1)], padding=True, return_tensors="np")
    config = paddle.inference.Config("exported/model.pdmodel", "exported/model.pdiparams")
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(batch[name].astype("int64"))
    predictor.run()
    np.save("exported/logits.npy", predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu())


if __name__ == "__main__":
    stages: dict[str, Any] = {stage.__name__: stage for stage in (prepare, train, export, predict)}
    stages[sys.argv[1]](*sys.argv[2:])
