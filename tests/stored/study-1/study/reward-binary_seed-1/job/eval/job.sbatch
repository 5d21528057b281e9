#!/bin/bash
# Written by `physics-r1 submit`. Giving it to sbatch again continues the work.
#SBATCH --job-name=study-eval
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=1
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@600
#SBATCH --output=/tmp/study/study/reward-binary_seed-1/job/eval/slurm-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
# shellcheck disable=SC2317,SC2329 # Some functions are called only by traps or by srun.
# shellcheck disable=SC2054,SC2089,SC2090 # Commas and quotes in a value are meant as text.

job=/tmp/study/study/reward-binary_seed-1/job/eval

id=${SLURM_JOB_ID:?Give this script to sbatch}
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
    find /tmp/study/study/reward-binary_seed-1/evals/ -path "$job" -prune -o -type f -name '*.json*' -printf '%s %P\n' 2>/dev/null | sort | cksum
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

export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
local_caches
supervise "$python" -P -m physics_r1 eval exam.jsonl --model /tmp/study/study/reward-binary_seed-1 --checkpoint 1 --out /tmp/study/study/reward-binary_seed-1/evals/exam-step-1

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
