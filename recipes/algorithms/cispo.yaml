# CISPO: the capped ratio only weighs each token's log-probability. Sampling and the overlong penalty are DAPO's.
advantage: scaled
loss: cispo
ratio: token
average: token
clip_low: 0.0  # Unused: there is no lower clip.
clip_high: 4.0  # A cap of 5. TRL's epsilon_high is the cap itself.
filter: correctness
overlong_penalty: 0.5
