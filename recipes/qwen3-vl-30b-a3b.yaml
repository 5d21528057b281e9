# Qwen3-VL-30B-A3B, a mixture of experts, on one node of 8 x 80 GB. The experts and their routers are trained too.
extends: qwen3-vl-8b
model:
  name: Qwen/Qwen3-VL-30B-A3B-Thinking
sampler:
  tensor_parallel: 4  # Its weights alone would take most of one GPU.
distributed:
  zero: 3
  offload_optimizer: true  # On two nodes it fits the GPUs.
