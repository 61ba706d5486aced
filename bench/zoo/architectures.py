"""Narrow, shallow copies of real architectures, with seeded random weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers as hf

Axes = dict[int, str]

_BATCH = {0: "batch"}
_TEXT = {0: "batch", 1: "sequence"}
_TRANSFORMER = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}
_LANGUAGE = _TRANSFORMER | {"vocab_size": 96, "max_position_embeddings": 32}
_SEQ2SEQ = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
}
_WAVE = _TRANSFORMER | {
    "conv_dim": [16, 16],
    "conv_stride": [5, 2],
    "conv_kernel": [10, 3],
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 4,
}
_STAGES = {"embedding_size": 8, "hidden_sizes": [16, 16, 32, 32], "depths": [1] * 4}


@dataclass(frozen=True)
class Architecture:
    model: Any
    # For each input, how to make an example of a batch size, and its open axes.
    inputs: dict[str, tuple[Callable[[int], Any], Axes]]
    outputs: tuple[str, ...]

    def examples(self, batch: int) -> dict[str, Any]:
        torch.manual_seed(batch)
        return {name: make(batch) for name, (make, _) in self.inputs.items()}

    def module(self) -> Any:
        """The model as the exporters want it: tensors in, and a tuple out."""
        return _Positional(self).eval()


class _Positional(torch.nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.model = architecture.model
        self._inputs, self._outputs = list(architecture.inputs), architecture.outputs

    def forward(self, *values: Any) -> tuple[Any, ...]:
        named = dict(zip(self._inputs, values, strict=True))
        if "past_key" not in named:
            result = self.model(**named)
            return tuple(result[name] for name in self._outputs)
        cache = hf.DynamicCache()
        cache.update(named.pop("past_key"), named.pop("past_value"), 0)
        layer = cache.layers[0]
        layer.keys, layer.values = values[-2:]  # Without the join to an empty tensor.
        logits = self.model(**named, past_key_values=cache, use_cache=True).logits
        return logits, layer.keys, layer.values


def _floats(*shape: int) -> Callable[[int], Any]:
    return lambda batch: torch.randn(batch, *shape)


def _integers(low: int, high: int, length: int) -> Callable[[int], Any]:
    return lambda batch: torch.randint(low, high, (batch, length))


def _image(model: Any, *more_outputs: str) -> Architecture:
    inputs = {"pixel_values": (_floats(3, 64, 64), _BATCH)}
    return Architecture(model, inputs, ("logits", *more_outputs))


def _classifier(config: Any) -> Architecture:
    return _image(hf.AutoModelForImageClassification.from_config(config))


def _detector(config: Any) -> Architecture:
    return _image(hf.AutoModelForObjectDetection.from_config(config), "pred_boxes")


def _speech(model: Any, name: str, output: str, *shape: int) -> Architecture:
    return Architecture(model, {name: (_floats(*shape), _TEXT)}, (output,))


def _transcriber(config: Any) -> Architecture:
    return _speech(
        hf.AutoModelForCTC.from_config(config), "input_values", "logits", 400
    )


def _encoder(config: Any) -> Architecture:
    inputs = {
        "input_ids": (_integers(3, 96, 12), _TEXT),
        "attention_mask": (_integers(1, 2, 12), _TEXT),
    }
    model = hf.AutoModelForSequenceClassification.from_config(config)
    return Architecture(model, inputs, ("logits",))


def _decoder(config: Any, cache_heads: int) -> Architecture:
    """Three new tokens after five in the cache."""
    head_size = config.hidden_size // config.num_attention_heads
    past = (_floats(cache_heads, 5, head_size), {0: "batch", 2: "past"})
    inputs = {
        "input_ids": (_integers(3, 96, 3), _TEXT),
        "attention_mask": (_integers(1, 2, 8), {0: "batch", 1: "total"}),
        "position_ids": (_integers(5, 8, 3), _TEXT),
        "past_key": past,
        "past_value": past,
    }
    model = hf.AutoModelForCausalLM.from_config(config)
    return Architecture(model, inputs, ("logits", "present_key", "present_value"))


_BUILDERS: dict[str, Callable[[], Architecture]] = {
    "resnet": lambda: _classifier(hf.ResNetConfig(**_STAGES)),
    "mobilenet_v2": lambda: _classifier(
        hf.MobileNetV2Config(depth_multiplier=0.1, finegrained_output=False)
    ),
    "efficientnet": lambda: _classifier(
        hf.EfficientNetConfig(
            width_coefficient=0.1,
            depth_coefficient=1.0,
            hidden_dim=128,
            kernel_sizes=[3, 5],
            in_channels=[32, 80],
            out_channels=[80, 160],
            strides=[1, 2],
            num_block_repeats=[1, 2],
            expand_ratios=[1, 6],
        )
    ),
    "hgnet_v2": lambda: _classifier(
        hf.HGNetV2Config(
            stem_channels=[3, 8, 16],
            stage_in_channels=[16, 16, 32, 32],
            stage_mid_channels=[8] * 4,
            stage_out_channels=[16, 32, 32, 64],
            hidden_sizes=[16, 32, 32, 64],
            stage_num_blocks=[1] * 4,
            stage_numb_of_layers=[2] * 4,
        )
    ),
    "textnet": lambda: _classifier(
        hf.TextNetConfig(stem_out_channels=8, hidden_sizes=[8, 8, 16, 16, 32])
    ),
    "swiftformer": lambda: _classifier(
        hf.SwiftFormerConfig(depths=[2, 1, 1, 2], embed_dims=[8, 16, 16, 32])
    ),
    "ijepa": lambda: _classifier(hf.IJepaConfig(**_TRANSFORMER, image_size=64)),
    "mobilevit": lambda: _classifier(
        hf.MobileViTConfig(
            hidden_sizes=[16] * 3, neck_hidden_sizes=[8, 8, 8, 16, 16, 16, 32]
        )
    ),
    "poolformer": lambda: _classifier(
        hf.PoolFormerConfig(num_encoder_blocks=2, depths=[1, 1], hidden_sizes=[16, 32])
    ),
    "dinov2": lambda: _classifier(
        hf.Dinov2Config(**_TRANSFORMER, image_size=96, patch_size=16)
    ),
    "yolos": lambda: _detector(
        hf.YolosConfig(**_TRANSFORMER, image_size=[96, 128], num_detection_tokens=6)
    ),
    "detr": lambda: _detector(
        hf.DetrConfig(
            **_SEQ2SEQ,
            backbone_config=hf.ResNetConfig(**_STAGES, out_features=["stage4"]),
            num_queries=6,
        )
    ),
    "conditional_detr": lambda: _detector(
        hf.ConditionalDetrConfig(
            **_SEQ2SEQ,
            backbone_config=hf.ResNetConfig(**_STAGES, out_features=["stage4"]),
            num_queries=6,
        )
    ),
    "rt_detr": lambda: _detector(
        hf.RTDetrConfig(
            **_SEQ2SEQ,
            backbone_config=hf.RTDetrResNetConfig(**_STAGES, out_indices=[3, 4]),
            encoder_hidden_dim=32,
            encoder_in_channels=[32, 32],
            decoder_in_channels=[32, 32],
            feat_strides=[16, 32],
            encode_proj_layers=[1],
            num_feature_levels=2,
            num_queries=6,
        )
    ),
    "wav2vec2": lambda: _transcriber(hf.Wav2Vec2Config(**_WAVE)),
    "wavlm": lambda: _transcriber(hf.WavLMConfig(**_WAVE)),
    "sew": lambda: _transcriber(hf.SEWConfig(**_WAVE)),
    "moonshine": lambda: _speech(
        hf.MoonshineModel(
            hf.MoonshineConfig(
                vocab_size=96,
                hidden_size=40,
                intermediate_size=64,
                encoder_num_hidden_layers=1,
                decoder_num_hidden_layers=1,
                encoder_num_attention_heads=2,
                decoder_num_attention_heads=2,
            )
        ).encoder,
        "input_values",
        "last_hidden_state",
        4000,
    ),
    "speech_to_text": lambda: _speech(
        hf.Speech2TextModel(
            hf.Speech2TextConfig(
                **_SEQ2SEQ,
                vocab_size=96,
                conv_channels=32,
                input_feat_per_channel=16,
                max_source_positions=64,
            )
        ).encoder,
        "input_features",
        "last_hidden_state",
        40,
        16,
    ),
    "distilbert": lambda: _encoder(
        hf.DistilBertConfig(
            vocab_size=96,
            max_position_embeddings=32,
            dim=32,
            n_layers=2,
            n_heads=4,
            hidden_dim=64,
        )
    ),
    "deberta_v2": lambda: _encoder(
        hf.DebertaV2Config(
            **_LANGUAGE,
            relative_attention=True,
            position_buckets=8,
            pos_att_type=["p2c", "c2p"],
            pooler_hidden_size=32,
        )
    ),
    "roberta": lambda: _encoder(hf.RobertaConfig(**_LANGUAGE)),
    "megatron_bert": lambda: _encoder(hf.MegatronBertConfig(**_LANGUAGE)),
    "rembert": lambda: _encoder(
        hf.RemBertConfig(**_LANGUAGE, input_embedding_size=16, output_embedding_size=16)
    ),
    "starcoder2": lambda: _decoder(
        hf.Starcoder2Config(**_LANGUAGE | {"hidden_size": 64}, num_key_value_heads=2), 2
    ),
    "granite": lambda: _decoder(
        hf.GraniteConfig(**_LANGUAGE | {"hidden_size": 64}, num_key_value_heads=2), 2
    ),
    "qwen2": lambda: _decoder(
        hf.Qwen2Config(**_LANGUAGE | {"hidden_size": 64}, num_key_value_heads=2), 2
    ),
    "gpt_neox": lambda: _decoder(
        hf.GPTNeoXConfig(**_LANGUAGE | {"hidden_size": 64}), 4
    ),
    "opt": lambda: _decoder(
        hf.OPTConfig(**_LANGUAGE, ffn_dim=64, word_embed_proj_dim=32), 4
    ),
}


def build(name: str) -> Architecture:
    torch.manual_seed(0)
    architecture = _BUILDERS[name]()
    # The exporters would merge or drop fresh biases and scales, which are all equal.
    with torch.no_grad():
        for parameter in architecture.model.parameters():
            parameter.add_(0.05 * torch.randn_like(parameter))
    return architecture
