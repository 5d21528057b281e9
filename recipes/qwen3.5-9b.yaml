# The 8B recipe with Qwen3.5-9B, on one node of 8 x 80 GB. Install flash-linear-attention for its updates.
extends: qwen3-vl-8b
model:
  name: Qwen/Qwen3.5-9B
prompt:
  chat_template_kwargs:
    enable_thinking: true
