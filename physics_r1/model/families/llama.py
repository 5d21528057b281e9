"""Llama and SmolLM: causal attention in every layer, and one axis of positions."""

from physics_r1.model.families.family import Family

SMOLLM2_135M = {
    "model_type": "llama",
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}

FAMILY = Family("Llama", ("llama",), tuned=True, published={"HuggingFaceTB/SmolLM2-135M-Instruct": SMOLLM2_135M})
