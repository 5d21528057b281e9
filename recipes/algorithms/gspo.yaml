# GSPO: one ratio for each response, with its authors' clips.
advantage: scaled
loss: clipped
ratio: sequence
average: sequence
clip_low: 3.0e-4
clip_high: 4.0e-4
filter: none
overlong_penalty: 0.0
