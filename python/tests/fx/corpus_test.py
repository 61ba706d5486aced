"""Kerf's answers beside torch's own, on real architectures."""

import pytest
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner as Torch

from bench.fx import corpus
from kerf.fx import CapabilityBasedPartitioner as Kerf

MODELS = ["resnet50", "swin_t", "bert_base", "gpt2", "llama_4", "llama_2_train"]


@pytest.mark.parametrize("connected", [False, True])
@pytest.mark.parametrize("policy", corpus.POLICIES)
@pytest.mark.parametrize("model", MODELS)
def test_ids_order_and_members_are_torchs(model, policy, connected):
    module = corpus.graph(model)
    support = corpus.support(module, policy)
    ours, theirs = (
        cls(module, support, skip_horizontal_fusion=connected).propose_partitions()
        for cls in (Kerf, Torch)
    )
    assert len(theirs) > 1
    assert corpus.as_answer(ours) == corpus.as_answer(theirs)
