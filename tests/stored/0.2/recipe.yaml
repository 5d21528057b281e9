steps: 20
seed: 0
output_dir: run
reward: dense
model.name: model
data: {train: pool/train.jsonl, validation: pool/validation.jsonl}
algorithm.filter: none
rollout: {prompts: 1, group_size: 4, max_tokens: 300, temperature: 1.3, staleness: 15}
optimizer: {learning_rate: 1.0e-3, updates: 1}
checkpoint: {every: 2, keep: 1}
validation.every: 0
grading.workers: 1
