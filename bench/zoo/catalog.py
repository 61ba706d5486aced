"""What the zoo holds, and which third of it is held out.

No rule may be written from a held-out architecture: look only at its totals. To
learn from one, move it to the fitted part, and hold out a new one in its place.
"""

FIT, HELD_OUT = "fit", "held_out"

# Full-size files that others exported, as bench/models.py names them.
PUBLISHED = {
    "minilm": "published quantized qdq",
    "piper": "published",
    "kokoro": "published",
}

# Each architecture's variants. variants.py says how those are made.
_PARTS = {
    FIT: {
        "resnet": "dynamo open int8 qoperator",
        "mobilenet_v2": "script qdq int8 qoperator",
        "efficientnet": "dynamo qdq int8 dynamic",
        "mobilevit": "dynamo script int8",
        "poolformer": "dynamo open qdq qoperator",
        "dinov2": "dynamo script int8 fused",
        "yolos": "dynamo open qdq",
        "detr": "dynamo script int8",
        "rt_detr": "script open",
        "wav2vec2": "dynamo open int8 dynamic",
        "moonshine": "dynamo dynamo_open qdq",
        "speech_to_text": "dynamo script int8",
        "distilbert": "dynamo qdq dynamic fused",
        "deberta_v2": "dynamo script int8 fused",
        "roberta": "dynamo_open script qoperator fused",
        "qwen2": "dynamo open qdq nbits dynamo_fused",
        "gpt_neox": "dynamo script fused nbits",
        "opt": "script int8 dynamic nbits dynamo_fused",
        **PUBLISHED,
    },
    HELD_OUT: {
        "hgnet_v2": "dynamo qdq int8 dynamic",
        "textnet": "script open int8 qoperator",
        "swiftformer": "dynamo open qdq int8",
        "ijepa": "dynamo script int8 fused",
        "conditional_detr": "dynamo script open qdq",
        "wavlm": "dynamo open int8 dynamic",
        "sew": "dynamo script qdq",
        "megatron_bert": "dynamo qdq dynamic fused",
        "rembert": "dynamo_open script int8 qoperator",
        "starcoder2": "dynamo script open nbits",
        "granite": "dynamo qdq int8 dynamo_fused",
    },
}


def architectures(part: str) -> dict[str, list[str]]:
    return {name: variants.split() for name, variants in _PARTS[part].items()}


def is_held_out(file_name: str) -> bool:
    return file_name.partition(".")[0] in _PARTS[HELD_OUT]
