#!/usr/bin/env bash
# Installs the committed project from a wheel and from a git URL, and uses each outside the checkout.
# Its dependencies are borrowed from the Python given, which must have them: scripts/check_wheel.sh .venv/bin/python
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$(realpath --no-symlinks "$(command -v "$1")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

site() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

git clone -q "$root" clone
"$python" -m pip wheel -q --no-deps --wheel-dir dist ./clone
rm -rf clone
"$python" -m venv --without-pip wheel
"$python" -m venv --without-pip git
"$python" -m pip --python wheel/bin/python install -q --no-deps dist/*.whl
"$python" -m pip --python git/bin/python install -q --no-deps "git+file://$root"
for package in physics_r1 data_gen rewards; do
    diff -r --exclude=__pycache__ "$(site wheel/bin/python)/$package" "$(site git/bin/python)/$package"
done

for environment in wheel git; do
    # A folder named in a .pth file is not searched for more of them, so an editable install there stays unseen.
    site "$python" >"$(site "$environment/bin/python")/dependencies.pth"
    program=$work/$environment/bin/physics-r1
    mkdir "use-$environment"
    (
        cd "use-$environment"
        echo 'raise SystemExit("the rewards.py of the working folder was imported")' >rewards.py
        "$program" generate --count 20 --diagrams 0.5 --out generated.jsonl
        "$program" verify generated.jsonl
        printf '%s\n' '{"id": "a", "gold": "1 km", "response": "\\boxed{1000 m}"}' >answers.jsonl
        "$program" grade answers.jsonl --reward dense | grep '"correct": true'
        "$program" submit quickstart --dry-run | grep -c '^#SBATCH'
        "$program" train quickstart steps=1 rollout.prompts=2 data.validation_size=2
        "$program" report runs/quickstart
        "$program" train quickstart-vision --dry-run | grep "a figure of 512 x 512"
    )
done
echo "The wheel and the git install both work."
