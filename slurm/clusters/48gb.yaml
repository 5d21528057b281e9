# One GPU of 48 GB, for the recipes that end in -48gb. Copy it, and fill in your site's names.
# partition: gpu
# account: my-project
nodes: 1
gpus_per_node: 1
gpu_memory_gb: 48
cpus_per_node: 8
memory: 64G
time: 24:00:00
offline: false  # With true, run `physics-r1 prefetch` first.
# setup:
#   - module load cuda
# sbatch:
#   - --qos=high
