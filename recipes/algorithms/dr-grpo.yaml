# Dr. GRPO: GRPO without its divisions by the group's deviation and by the response's length.
advantage: unscaled
loss: clipped
ratio: token
average: limit
clip_low: 0.2
clip_high: 0.2
filter: none
overlong_penalty: 0.0
