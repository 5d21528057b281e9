# Qwen3-VL-2B, all of its language model, on one GPU of 48 GB.
extends: qwen3-vl-2b-24gb
model:
  lora_rank: 0
optimizer:
  learning_rate: 1.0e-6
