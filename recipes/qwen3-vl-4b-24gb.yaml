# Qwen3-VL-4B as a LoRA adapter on one GPU of 24 GB. Responses are shorter, so that the engine's cache holds several.
extends: qwen3-vl-4b-48gb
prompt:
  max_tokens: 3072
rollout:
  max_tokens: 8192
optimizer:
  micro_batch_tokens: 11264
