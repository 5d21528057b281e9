# GRPO, without its KL term: set algorithm.kl for that.
advantage: scaled
loss: clipped
ratio: token
average: sequence
clip_low: 0.2
clip_high: 0.2
filter: none
overlong_penalty: 0.0
