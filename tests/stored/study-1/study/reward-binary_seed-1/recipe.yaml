output_dir: /tmp/study/study/reward-binary_seed-1
seed: 1
steps: 1
reward: binary
trackers: []
profile_step: null
model:
  name: /tmp/study/model
  revision: null
  dtype: auto
  lora_rank: 0
  lora_alpha: null
  freeze_vision: true
  gradient_checkpointing: auto
data:
  train: /tmp/study/study/job/data-350c3713917f/train.jsonl
  validation: /tmp/study/study/job/data-b0be1fbdc7cb/validation.jsonl
  validation_size: 128
  validation_sets: {}
  benchmarks:
  - /tmp/study/exam.jsonl
  allow_leaks: false
  unusable: error
fresh:
  families: []
  share: 0.5
  form: numeric
  figures: 0.5
  start_level: 2
  groups: 6
  raise_above: 0.75
  lower_below: 0.25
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
  probe: 0
  thinking_budget: null
  revisit: 0.1
  max_empty_batches: 3
  staleness: 1
algorithm:
  ratio: sequence
  average: sequence
  clip_low: 0.0003
  clip_high: 0.0004
  filter: correctness
  overlong_penalty: 0.5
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
  packing: true
  tuned: auto
sampler:
  kind: auto
  batch_size: 64
  gpu_memory: null
  precision: model
  tensor_parallel: 1
  engine_options: {}
  urls: []
  transfer: auto
  timeout_minutes: 20.0
  max_gap: null
distributed:
  processes: null
  zero: 0
  offload_optimizer: false
  park_trainer: auto
  timeout_minutes: 240.0
validation:
  every: 0
  temperature: null
  top_p: null
  top_k: null
  samples: 1
checkpoint:
  every: 4
  keep: 1
grading:
  workers: 1
  timeout_seconds: 10.0
  judge_calls: 8
  judge_timeout_seconds: 120.0
  judge_cache: null
