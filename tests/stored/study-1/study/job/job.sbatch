#!/bin/bash
# Written by `physics-r1 submit`. Giving it to sbatch again continues the work.
#SBATCH --job-name=study
#SBATCH --array=0-1
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=1
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@600
#SBATCH --output=/tmp/study/study/job/slurm-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
# shellcheck disable=SC2317,SC2329 # Some functions are called only by traps or by srun.
# shellcheck disable=SC2054,SC2089,SC2090 # Commas and quotes in a value are meant as text.

# The resolved recipe. Later edits of the files that it came from do not reach this job.
IFS= read -r -d '' settings <<'RECIPE'
seed: 1
steps: 1
trackers: []
profile_step: null
model: {name: /tmp/study/model, revision: null, dtype: auto, lora_rank: 0, lora_alpha: null, freeze_vision: true, gradient_checkpointing: auto}
data:
  train: /tmp/study/study/job/data-350c3713917f/train.jsonl
  validation: /tmp/study/study/job/data-b0be1fbdc7cb/validation.jsonl
  validation_size: 128
  validation_sets: {}
  benchmarks: [/tmp/study/exam.jsonl]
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
rollout: {prompts: 2, group_size: 8, max_tokens: 6, overlong_buffer: null, temperature: 1.0, max_rounds: 6, probe: 0, thinking_budget: null,
  revisit: 0.1, max_empty_batches: 3, staleness: 1}
algorithm: {ratio: sequence, average: sequence, clip_low: 0.0003, clip_high: 0.0004, filter: correctness, overlong_penalty: 0.5,
  mask_truncated: false, kl: 0.0, entropy: 0.0, correction_cap: 2.0, shuffle_rewards: false}
optimizer:
  learning_rate: 0.001
  schedule: constant
  warmup_steps: 0
  betas: [0.9, 0.999]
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
distributed: {processes: null, zero: 0, offload_optimizer: false, park_trainer: auto, timeout_minutes: 240.0}
validation: {every: 0, temperature: null, top_p: null, top_k: null, samples: 1}
checkpoint: {every: 4, keep: 1}
grading: {workers: 1, timeout_seconds: 10.0, judge_calls: 8, judge_timeout_seconds: 120.0, judge_cache: null}
RECIPE
case $SLURM_ARRAY_TASK_ID in
    0) run=/tmp/study/study/reward-binary_seed-1 group=study/reward-binary
        settings+=$'output_dir: /tmp/study/study/reward-binary_seed-1\nreward: binary\n' ;;
    1) run=/tmp/study/study/reward-dense_seed-1 group=study/reward-dense
        settings+=$'output_dir: /tmp/study/study/reward-dense_seed-1\nreward: dense\n' ;;
    *) echo "This array has no run '$SLURM_ARRAY_TASK_ID'." >&2; exit 2 ;;
esac
job=$run/job

id=${SLURM_JOB_ID:?Give this script to sbatch}
id=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
mkdir -p "$job" && exec >>"$job/slurm-$id.log" 2>&1 || exit 1

# A user's default filters would hide this job and its nodes.
unset "${!SQUEUE_@}" "${!SINFO_@}"

say() { printf '[%(%F %T)T] %s\n' -1 "$1"; }
fail() { say "$2"; exit "$1"; }

stop() {
    stopping=1
    if [[ $child ]]; then kill -USR1 "$child" 2>/dev/null || true; fi
}

# Sets $status. The command runs in the background, as bash holds signals back while one runs in the foreground.
supervise() {
    status=75
    if [[ $stopping ]]; then return; fi
    "$@" &
    child=$!
    if [[ $stopping ]]; then stop; fi
    while kill -0 "$child" 2>/dev/null; do wait "$child"; done
    wait "$child"
    status=$?
    child=
    # bash loses the status of a command that ends just as a signal arrives.
    if [[ $stopping && ($status == -1 || $status == 127) ]]; then status=75; fi
}

progress() {
    find "$run/checkpoints/" -maxdepth 1 -name 'step-*' -printf '%f\n' 2>/dev/null | sort | tail -n 1
}

# Compilers race over a cache on NFS. This one holds code, so it must be nobody else's folder.
local_caches() {
    local cache=$disk/physics-r1-$UID
    mkdir -p "$disk" && mkdir -m 700 "$cache" 2>/dev/null
    if [[ -L $cache || ! -O $cache ]]; then cache=$(mktemp -d) || return; fi
    export TRITON_CACHE_DIR=${TRITON_CACHE_DIR:-$cache/triton} VLLM_CACHE_ROOT=${VLLM_CACHE_ROOT:-$cache/vllm} \
        TORCHINDUCTOR_CACHE_DIR=${TORCHINDUCTOR_CACHE_DIR:-$cache/inductor}
}

# scancel, a pre-emption and the time limit all arrive as SIGTERM. Only Slurm knows which it was.
ask_slurm() {
    local state reason preempted
    for _ in 1 2 3; do
        read -r state preempted reason < <(SLURM_TIME_FORMAT=%s squeue --noheader --all --states=all --jobs="$id" \
            --Format=State:30,PreemptTime:30,Reason:60) && break
        sleep 3
    done
    if [[ $preempted == *[0-9]* ]]; then situation=preempted
    elif [[ $state == RUNNING ]]; then situation=running
    elif [[ $reason == TimeLimit ]]; then situation=timeout
    else situation=ended
    fi
}

requeue() {
    local reply idle=0 count=$job/idle-starts
    if [[ $settled ]]; then return; fi
    # A pre-emption is not the job's fault. Too short a time limit would go on wasting whole allocations.
    if [[ $(progress) == "$progress_at_start" ]]; then
        if ((${SLURM_RESTART_COUNT:-0})) && [[ -f $count ]]; then idle=$(<"$count"); fi
        if [[ $situation != preempted ]]; then idle=$((idle + 1)); fi
    fi
    echo "$idle" >"$count"
    settled=1
    if ((idle >= 3)); then
        refusal="three starts in a row saved no progress. Raise 'time' in the cluster file."
        return
    fi
    say "Requeueing."
    # Slurm refuses where it is requeueing a pre-empted job by itself.
    reply=$(scontrol requeue "$id" 2>&1) || [[ $reply == *pending* ]] || refusal="$reply. Submit it again."
}

terminated() {
    stop
    if [[ $settled ]]; then return; fi
    # SIGKILL follows within seconds, perhaps before the save is through, so this cannot wait for it.
    ask_slurm
    if [[ $situation == preempted || $situation == timeout ]]; then requeue; fi
}

child='' stopping='' settled='' refusal='' failure=''
progress_at_start=$(progress)
trap 'say "Told to stop."; stop' USR1
trap terminated TERM
say "Job $id starts on $SLURM_JOB_NODELIST, after ${SLURM_RESTART_COUNT:-0} restarts."
cd /tmp/study || fail 2 "The folder from which the job was submitted is not on this node."

python=/tmp/study/venv/bin/python
disk=${SLURM_TMPDIR:-/tmp}
export PYTHONUNBUFFERED=1
export PHYSICS_R1_GPUS=0 # Above 0, the work stops if CUDA does not start.

recipe=$job/recipe-$id.yaml
printf '%s' "$settings" >"$recipe" || fail 1 "The recipe cannot be written to $recipe."
train=("$python" -P -m physics_r1 train "$recipe")

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
# Where a site keeps its nodes private, sinfo says nothing, and the name has to do.
address() { sinfo --noheader --all --Node --nodes="$1" --format=%o | grep -m 1 . || echo "$1"; }
joined() { local IFS=,; echo "$*"; }

# Jobs that share a node need different ports. These lie below the range that the kernel hands out.
port=$((15000 + SLURM_JOB_ID % 500 * 32))
MASTER_ADDR=$(address "${nodes[0]}")
export MASTER_ADDR MASTER_PORT=$port
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
export WANDB_RUN_GROUP=${WANDB_RUN_GROUP:-$group}
known=$(declare -p disk job id) # To the tasks of srun.

# One task of srun. When a rank fails, Slurm tells the others to stop, and reports the highest status of all.
# So failures are lifted above 75, or they would pass for a request to requeue.
rank() {
    trap stop USR1 TERM
    export RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID WORLD_SIZE=1 LOCAL_WORLD_SIZE=1
    local_caches
    # The first rank writes to the job's log. Another adds the end of its own if it fails.
    local log=$job/rank-$id-$RANK.log
    if ((RANK)); then supervise "$@" >>"$log" 2>&1; else ln -sf "slurm-$id.log" "$log"; supervise "$@"; fi
    case $status in
        0) exit 0 ;;
        75 | 138 | 143) exit 75 ;; # The last two: the signal came while Python was still starting.
    esac
    if ((RANK)); then say "Rank $RANK ended with status $status. The end of ${log##*/}:"; tail -n 30 "$log"; fi
    exit $((status < 100 ? status + 100 : status))
}
supervise srun --nodelist="$(joined "${nodes[@]:0:1}")" --nodes=1 --ntasks=1 --ntasks-per-node=1 \
    --cpus-per-task=1 --distribution=block --kill-on-bad-exit=1 --export=ALL \
    bash -c "$known; $(declare -f say stop supervise local_caches rank); rank \"\$@\"" rank "${train[@]}"
if ((status == 101 || status == 102)); then status=$((status - 100)); fi

if ((status == 0)); then
    say "Finished."
    exit 0
fi
if [[ ! $settled ]]; then
    ask_slurm
    if [[ $situation == ended ]]; then fail "$status" "Ended by Slurm or by scancel. Submit it again to continue."; fi
    if [[ $situation == running ]]; then
        if [[ $failure ]]; then fail 1 "$failure"; fi
        if [[ $status == 2 || ($status != 75 && ! $stopping) ]]; then fail "$status" "Failed with status $status."; fi
    fi
    requeue
fi
if [[ $refusal ]]; then fail 1 "Not requeued: $refusal"; fi
