# DAPO: a higher upper clip, a token-level mean, dynamic sampling and an overlong penalty.
advantage: scaled
loss: clipped
ratio: token
average: token
clip_low: 0.2
clip_high: 0.28
filter: correctness
overlong_penalty: 0.5  # DAPO's -1 is set against rewards of -1 and 1. Ours are 0 and 1.
