"""SmolVLM and Idefics3: a Llama that reads a figure as square tiles of a fixed number of tokens."""

from physics_r1.model.families.family import Config, Family, vision_transformer
from physics_r1.model.families.llama import SMOLLM2_135M

_SMOLVLM_256M = {
    "model_type": "idefics3",
    "scale_factor": 4,
    "tie_word_embeddings": False,
    "text_config": SMOLLM2_135M | {"vocab_size": 49280},
    "vision_config": {"hidden_size": 768, "image_size": 512, "patch_size": 16},
}


def _tower(config: Config) -> int:
    width, tower = vision_transformer(config["vision_config"])
    return int(tower + width * config.get("scale_factor", 2) ** 2 * config["text_config"]["hidden_size"])


FAMILY = Family(
    "SmolVLM",
    ("idefics3",),
    tuned=True,
    keeps_figures=True,
    tower=_tower,
    published={"HuggingFaceTB/SmolVLM-256M-Instruct": _SMOLVLM_256M},
)
