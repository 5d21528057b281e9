# Qwen3-VL-4B as a LoRA adapter on one GPU of 48 GB.
extends: qwen3-vl-8b-lora
model:
  name: Qwen/Qwen3-VL-4B-Thinking
