output_dir: /tmp/study/study/reward-binary_seed-1
seed: 1
steps: 1
reward: binary
trackers: []
model:
  name: /tmp/study/model
  revision: null
  dtype: auto
  lora_rank: 0
  lora_alpha: null
  freeze_vision: true
  gradient_checkpointing: true
data:
  train: /tmp/study/pool/train.jsonl
  validation: /tmp/study/pool/validation.jsonl
  validation_size: 128
  benchmarks: []
  allow_leaks: false
  unusable: error
prompt:
  system: null
  instruction: Reason step by step, and put your final answer in \boxed{}.
  examples: []
  min_pixels: 65536
  max_pixels: 1048576
  max_tokens: 4096
rollout:
  prompts: 2
  group_size: 8
  max_tokens: 6
  overlong_buffer: null
  temperature: 1.0
  max_rounds: 6
  revisit: 0.1
  max_empty_batches: 3
  staleness: 1
algorithm:
  ratio: sequence
  average: sequence
  clip_low: 0.0003
  clip_high: 0.0004
  filter: correctness
  overlong_penalty: 1.0
  mask_truncated: false
  kl: 0.0
  entropy: 0.0
  correction_cap: 2.0
  shuffle_rewards: false
optimizer:
  learning_rate: 0.001
  schedule: constant
  warmup_steps: 0
  betas:
  - 0.9
  - 0.999
  weight_decay: 0.0
  max_grad_norm: 1.0
  updates: 1
  micro_batch_tokens: 16384
sampler:
  kind: auto
  batch_size: 64
  gpu_memory: 0.55
  tensor_parallel: 1
  engine_options: {}
  urls: []
  transfer: auto
  timeout_minutes: 20.0
  max_gap: 0.25
distributed:
  processes: null
  zero: 0
  offload_optimizer: false
  timeout_minutes: 240.0
validation:
  every: 0
  temperature: 0.0
  samples: 1
checkpoint:
  every: 4
  keep: 1
grading:
  workers: 1
  timeout_seconds: 10.0
