"""PaddleNLP's transformers at a tiny size, with the inputs that their signatures ask for."""

import inspect
from typing import Any

import numpy as np
from paddlenlp import transformers

import paddle

from . import Case
from .arrays import noise

VOCABULARY, BATCH, LENGTH, IMAGE = 99, 2, 12, 32

# Each family has its own words for the same sizes. A config gets those that its constructor names.
SIZES = {
    "vocab_size padded_vocab_size text_vocab_size image_vocab_size entity_vocab_size": VOCABULARY,
    """hidden_size embedding_size d_model n_embd emb_dim word_embed_proj_dim input_embedding_size projection_dim
    encoder_hidden_size pooler_hidden_size entity_emb_size fit_size intra_bottleneck_size""": 32,
    """intermediate_size ffn_hidden_size encoder_ffn_dim decoder_ffn_dim d_ff dff d_inner feed_forward_size
    decoder_intermediate_size""": 64,
    """num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers num_encoder_layers
    num_decoder_layers""": 2,
    """num_attention_heads num_key_value_heads num_heads n_head n_heads encoder_attention_heads
    decoder_attention_heads num_encoder_attention_heads num_decoder_attention_heads""": 4,
    "d_kv d_head kv_channels attention_head_size attention_key_size patch_size": 8,
    "max_position_embeddings max_sequence_length seq_length n_positions n_ctx": 64,
    "image_size": IMAGE,
    "rotary_dim num_query_tokens": 4,
}
LAYOUT = {"hidden_size": 48, "coordinate_size": 8, "shape_size": 8, "max_position_embeddings": 80}
FAMILY_SIZES: dict[str, dict[str, Any]] = {
    "BigBirdConfig": {"block_size": 1, "seed": 1, "num_rand_blocks": 1},
    "BitConfig": {"hidden_sizes": [32, 32, 64, 64], "depths": [1, 1, 1, 1], "num_groups": 2},
    "CLIPSegConfig": {"extract_layers": [0, 1], "reduce_dim": 16},
    "ClapAudioConfig": {
        "depths": [2, 2],
        "num_attention_heads": [2, 2],
        "patch_embeds_hidden_size": 16,
        "patch_size": 4,
        "window_size": 4,
        "num_mel_bins": 16,
        "spec_size": 64,
    },
    "DPTConfig": {
        "num_hidden_layers": 4,
        "backbone_out_indices": [0, 1, 2, 3],
        "neck_hidden_sizes": [8, 8, 16, 16],
        "fusion_hidden_size": 16,
    },
    "CTRLConfig": {"pad_token_id": 0},
    "DebertaConfig": {"pooler_hidden_size": 32, "pooler_dropout": 0.0, "pooler_hidden_act": "gelu"},
    "GPTJConfig": {"pad_token_id": 0},
    "MobileBertConfig": {"embedding_size": 16},
    "NeZhaConfig": {"use_relative_position": True},
    "QWenConfig": {"seq_length": 64},
    "ErnieDocConfig": {"memory_len": 4},
    "FunnelConfig": {"block_sizes": [1, 1, 1]},
    "LayoutLMv2Config": LAYOUT,
    "LayoutXLMConfig": LAYOUT,
    "ErnieLayoutConfig": LAYOUT,
    "NystromformerConfig": {"segment_means_seq_len": LENGTH, "num_landmarks": 4, "conv_kernel_size": 3},
    "ReformerConfig": {
        "axial_pos_shape": [3, 4],
        "axial_pos_embds_dim": [16, 16],
        "attn_layers": ["local", "lsh"],
        "lsh_attn_chunk_length": 4,
        "local_attn_chunk_length": 4,
        "num_buckets": 2,
        "num_hashes": 2,
        "max_position_embeddings": LENGTH,
    },
    "SpeechT5Config": {
        "conv_dim": (16, 16),
        "conv_stride": (4, 2),
        "conv_kernel": (8, 3),
        "num_conv_pos_embeddings": 8,
        "num_conv_pos_embedding_groups": 2,
        "num_mel_bins": 16,
        "apply_spec_augment": False,
    },
    "SpeechT5HifiGanConfig": {"model_in_dim": 16, "upsample_initial_channel": 32},
}
# The language models inside the multimodal ones.
TEXT_MODELS = {"Blip2": ("OPT", "opt"), "MiniGPT4": ("Llama", "llama"), "VisualGLM": ("ChatGLM", "chatglm")}
DECODING = {
    "greedy": {"decode_strategy": "greedy_search", "repetition_penalty": 1.3, "min_length": 2},
    "beam": {"decode_strategy": "beam_search", "num_beams": 3, "num_return_sequences": 2},
    "groups": {"decode_strategy": "beam_search", "num_beams": 4, "num_beam_groups": 2, "diversity_rate": 0.5},
    "top_k": {"decode_strategy": "sampling", "top_k": 5, "temperature": 0.7},
    "top_p": {"decode_strategy": "sampling", "top_k": 0, "top_p": 0.7},
}


def tiny_options(config_class: Any) -> dict[str, Any]:
    parameters = inspect.signature(config_class.__init__).parameters
    options: dict[str, Any] = {
        name: size for names, size in SIZES.items() for name in names.split() if name in parameters
    }
    family = config_class.__name__.removesuffix("Config")
    for name, parameter in parameters.items():
        if name.endswith("_token_id") and isinstance(parameter.default, int):
            options[name] = parameter.default if parameter.default < 5 else 3 + ("eos" in name)
        elif "drop" in name and isinstance(parameter.default, float):
            options[name] = 0.0
        elif name == "text_config" and family in TEXT_MODELS:
            inner, kind = TEXT_MODELS[family]
            options[name] = tiny_options(getattr(transformers, f"{inner}Config")) | {"model_type": kind}
        elif name in ("text_config", "vision_config", "audio_config", "qformer_config"):
            part = name.removesuffix("_config").title().replace("Qf", "QF")
            options[name] = tiny_options(getattr(inspect.getmodule(config_class), f"{family}{part}Config"))
    return options | FAMILY_SIZES.get(config_class.__name__, {})


def integers(high: int, *shape: int, low: int = 0) -> Any:
    return paddle.to_tensor(np.random.RandomState(high + len(shape)).randint(low, high, shape), "int64")


def floats(*shape: int) -> Any:
    return paddle.to_tensor(noise("input", *shape))


def model_inputs(model: Any) -> dict[str, Any]:
    name, config = type(model).__name__, model.config
    tokens = np.random.RandomState(0).randint(5, VOCABULARY, (BATCH, LENGTH))
    pad = getattr(config, "pad_token_id", None)
    if pad is not None:
        tokens[1, -3:] = pad
    if "Bart" in name:  # Its classifiers read the state at this token.
        tokens[:, -4] = config.eos_token_id
    offered = {
        "input_ids": paddle.to_tensor(tokens),
        "decoder_input_ids": integers(VOCABULARY, BATCH, LENGTH, low=5),
        "pixel_values": floats(BATCH, 3, IMAGE, IMAGE),
        "input_features": floats(BATCH, 1, 64, 16),
        "spectrogram": floats(BATCH, 8, 16),
        "pinyin_ids": integers(32, BATCH, LENGTH, 8),
        "bbox": paddle.to_tensor(np.sort(np.random.RandomState(0).randint(0, 999, (BATCH, LENGTH, 4)))),
        "image": floats(BATCH, 3, 224, 224),
    }
    if name.startswith("Luke"):
        offered["entity_ids"] = integers(VOCABULARY, BATCH, 2, low=5)
        offered["entity_position_ids"] = integers(LENGTH, BATCH, 2, 3)
    if name.startswith("ErnieDoc"):
        offered["input_ids"] = offered["input_ids"].unsqueeze(-1)
        offered["memories"] = [floats(BATCH, 4, 32)] * 2
        offered["token_type_ids"] = integers(1, BATCH, LENGTH, 1)
        offered["position_ids"] = integers(8, BATCH, 2 * LENGTH + 4, 1)
        offered["attn_mask"] = paddle.ones([BATCH, LENGTH, 1])
    if name.startswith(("ChatGLMF", "ChatGLMM", "GLM", "UNIMO", "Unified")):
        steps = paddle.arange(LENGTH).tile([BATCH, 1])
        visible = paddle.tril(paddle.ones([BATCH, 1, LENGTH, LENGTH]))
        offered["position_ids"] = paddle.stack([steps, 0 * steps], 1) if "GLM" in name else steps
        offered["attention_mask"] = visible.astype("int64") if "GLM" in name else (visible - 1) * 1e4
        offered["token_type_ids"] = 0 * steps
    if name.startswith(("FNet", "Funnel")):
        offered["return_dict"] = True
    if "QFormer" in name:
        offered["query_embeds"], offered["encoder_hidden_states"] = floats(BATCH, 4, 32), floats(BATCH, 6, 32)
    if name.startswith("SpeechT5ForSpeech"):
        offered["input_values"] = floats(BATCH, 128)
    if name.endswith("ToSpeech"):
        offered["decoder_input_values"] = floats(BATCH, 6, 16)
    if name.endswith(("MaskedLM", "CausalLM", "LMHeadModel", "ConditionalGeneration")):
        offered["labels"] = integers(VOCABULARY, BATCH, LENGTH, low=5)
    elif name.endswith(("SequenceClassification", "ImageClassification")):
        offered["labels"] = integers(2, BATCH)
    elif name.endswith("TokenClassification"):
        offered["labels"] = integers(2, BATCH, LENGTH)
    elif name.endswith("QuestionAnswering"):
        offered["start_positions"], offered["end_positions"] = integers(5, BATCH), integers(9, BATCH)
    elif name.endswith("MultipleChoice"):
        offered["token_type_ids"] = integers(1, BATCH, LENGTH)
        offered = {key: value.unsqueeze(0) for key, value in offered.items()} | {"labels": integers(2, 1)}
    parameters = inspect.signature(type(model).forward).parameters
    return {key: value for key, value in offered.items() if key in parameters}


def generations(model: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    """What each decoding gives. One that fails is left out, so it must fail on both sides."""
    prompt = {"input_ids": inputs["input_ids"][:, :6]}
    if "pixel_values" in inputs:
        prompt["pixel_values"] = inputs["pixel_values"]
    if "position_ids" in inputs:
        prompt = {key: value for key, value in inputs.items() if key != "labels"}
    results = {}
    for name, options in DECODING.items():
        try:
            results[name] = model.generate(**prompt, max_length=4, use_cache=True, **options)
        except Exception as error:
            print(f"{name}: {type(error).__name__}: {error}")
    return results


def build(model_class: Any) -> Case:
    name, config_class = model_class.__name__, model_class.config_class
    if "QFormer" in name:
        config_class = getattr(inspect.getmodule(config_class), name.replace("Model", "Config"))
    model = model_class(config_class(**{"num_choices": BATCH} | tiny_options(config_class)))
    inputs = model_inputs(model)
    generates = name.endswith(("CausalLM", "LMHeadModel", "ConditionalGeneration"))
    return Case(model, lambda: model(**inputs), (lambda: generations(model, inputs)) if generates else None)


def model_classes() -> dict[str, Any]:
    """The package's models, but for abstract ones, inner halves, and those that need several ranks."""
    return {
        name: value
        for name, value in sorted(vars(transformers).items())
        if isinstance(value, type)
        and issubclass(value, transformers.PretrainedModel)
        and value.__name__ == name
        and not name.lower().endswith(("pretrainedmodel", "pipe", "encoder", "decoder", "prenet"))
        and "Auto" not in name
    }
