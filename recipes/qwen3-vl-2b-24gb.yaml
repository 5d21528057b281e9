# Qwen3-VL-2B as a LoRA adapter on one GPU of 24 GB.
extends: qwen3-vl-8b-lora
model:
  name: Qwen/Qwen3-VL-2B-Thinking
