# A small model learns to read a standing wave, on a CPU. Every problem has the same text, so only its figure can tell.
steps: 6
model:
  name: HuggingFaceTB/SmolVLM-256M-Instruct
  lora_rank: 16
  gradient_checkpointing: false
data:
  train: standing-waves/train.jsonl
  validation: standing-waves/held-out.jsonl
prompt:
  instruction: Answer with a number.
  max_pixels: 262144  # One tile of 512 x 512.
rollout:
  prompts: 8
  group_size: 32  # Equal responses are computed once, so a large group finds rare answers at little cost.
  max_tokens: 6
  max_rounds: 2
optimizer:
  learning_rate: 3.0e-4
  schedule: linear
  updates: 1
  micro_batch_tokens: 2048
distributed:
  processes: 1
validation:
  every: 0
checkpoint:
  every: 2
