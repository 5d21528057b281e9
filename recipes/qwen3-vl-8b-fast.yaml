# The 8B recipe with all that speeds up sampling on cards such as the H100. It is not the paper's set-up.
# The trainer stays in bfloat16, and the sampler correction absorbs what FP8 and older weights change.
extends: qwen3-vl-8b
rollout:
  staleness: 1  # Unfinished responses go on under the next weights.
  probe: 4
sampler:
  precision: fp8
