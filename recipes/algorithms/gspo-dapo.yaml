# GSPO's ratio, clips and averaging, with DAPO's sampling and overlong penalty. The default.
advantage: scaled
loss: clipped
ratio: sequence
average: sequence
clip_low: 3.0e-4
clip_high: 4.0e-4
filter: correctness
overlong_penalty: 0.5  # DAPO's -1 is set against rewards of -1 and 1. Ours are 0 and 1.
