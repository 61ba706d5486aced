"""What the zoo holds, and which third of it is held out.

No rule may be written from a held-out architecture: look only at its totals.
"""

import hashlib

FIT, HELD_OUT = "fit", "held_out"
PUBLISHED = "published"

# Family, architecture, variants. variants.py says how each variant is made.
FAMILIES = {
    "convolutional": {
        "resnet": "dynamo open int8 qoperator",
        "mobilenet_v2": "script qdq int8 qoperator",
        "efficientnet": "dynamo qdq int8 dynamic",
    },
    "vision": {
        "mobilevit": "dynamo script int8",
        "poolformer": "dynamo open qdq qoperator",
        "dinov2": "dynamo script int8 fused",
    },
    "detection": {
        "yolos": "dynamo open qdq",
        "detr": "dynamo script int8",
        "rt_detr": "script open",
    },
    "speech": {
        "wav2vec2": "dynamo open int8 dynamic",
        "moonshine": "dynamo dynamo_open qdq",
        "speech_to_text": "dynamo script int8",
    },
    "encoder": {
        "distilbert": "dynamo qdq dynamic fused",
        "deberta_v2": "dynamo script int8 fused",
        "roberta": "dynamo_open script qoperator fused",
    },
    "decoder": {
        "qwen2": "dynamo open qdq nbits dynamo_fused",
        "gpt_neox": "dynamo script fused nbits",
        "opt": "script int8 dynamic nbits dynamo_fused",
    },
    # Full-size files that others exported, as bench/models.py names them.
    PUBLISHED: {
        "minilm": "published quantized qdq",
        "piper": "published",
        "kokoro": "published",
    },
}


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def architectures(part: str) -> dict[str, list[str]]:
    """Each with its variants. Of a family, the third that hashes lowest is held out."""
    chosen = {}
    for family in FAMILIES.values():
        held_out = sorted(family, key=_digest)[: len(family) // 3]
        for name, variants in family.items():
            if (name in held_out) == (part == HELD_OUT):
                chosen[name] = variants.split()
    return chosen


def is_held_out(file_name: str) -> bool:
    return file_name.partition(".")[0] in architectures(HELD_OUT)
