#!/usr/bin/env bash
# Builds, tests, sanitizes, trains and benchmarks on one GPU, without a network, in 9 minutes.
#
#   benchmarks/gpu_check.sh OUT            on a machine with a GPU, nvcc and the dependencies
#   benchmarks/gpu_check.sh OUT --rehearse the same steps on the CPU, at small sizes
#
# PYTHON names the interpreter, which is not changed: the extension is built in the checkout.
# WHEELS may name a folder of wheels that it lacks. Without a network, either the text encoder is in
# the Hugging Face cache or TEXT_ENCODER names a copy of it.
set -uo pipefail
mkdir -p "${1:?usage: gpu_check.sh OUT [--rehearse]}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=${PYTHON:-python3}
export PYTHONPATH="$PWD:$work/packages" PYTHONUNBUFFERED=1 HF_HUB_OFFLINE=1 MMKGC_CUDA=1
export MMKGC_CACHE=${MMKGC_CACHE:-$work/cache}

deadline=525
failed=()
# step NAME SECONDS COMMAND...: a step that fails or overruns does not cost the others their turn.
step() {
  local name=$1 limit=$2 started=$SECONDS
  shift 2
  ((limit > deadline - SECONDS)) && limit=$((deadline - SECONDS))
  echo "== $name" | tee -a "$out/log.txt"
  if ((limit <= 0)) || ! timeout --kill-after 5 "$limit" "$@" >"$work/step.txt" 2>&1; then
    failed+=("$name")
  fi
  tee -a "$out/log.txt" <"$work/step.txt" | tail -n 12
  : >"$work/step.txt"
  echo "== $name: $((SECONDS - started)) s" | tee -a "$out/log.txt"
}

if [ "${2:-}" = --rehearse ]; then
  device=cpu tests=emulated sanitizer=(env) epochs=2
  attention=(--batch 32 --d 64) step=(--size 0.02 --preset came-demo) ranking=(--size 0.05 --queries 256)
else
  device=cuda tests="(cuda and not emulated) or on_a_gpu or replayed" epochs=40
  sanitizer=(env PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --error-exitcode 1)
  attention=(--d 200 500) step=() ranking=(--queries 16384)
  MMKGC_CUDA_ARCHS=$("$python" -c 'import torch; print(*torch.cuda.get_device_capability(), sep="")') ||
    exit 1
  export MMKGC_CUDA_ARCHS
fi

if [ -n "${WHEELS:-}" ]; then
  step wheels 40 "$python" -m pip install --no-index --no-deps --target "$work/packages" "$WHEELS"/*.whl
fi
step build 90 "$python" setup.py build_ext --inplace
step tests 120 "$python" -m pytest -q -k "$tests"
# Memory errors in every kernel, and races in those that use shared memory.
kernels="($tests) and (test_any_shape or test_matches_the_reference or bad_indices)"
step memcheck 60 "${sanitizer[@]}" "$python" -m pytest -q -k "$kernels" tests/ops
[ $device = cuda ] && sanitizer+=(--tool racecheck)
step racecheck 45 "${sanitizer[@]}" "$python" -m pytest -q -k "$kernels" \
  tests/ops/test_answer_loss.py tests/ops/test_filtered_ranks.py tests/ops/test_tally_votes.py
step train 90 "$python" -m mmkgc_dgl.train --device $device --epochs $epochs --out "$work/run" \
  ${TEXT_ENCODER:+--text.encoder "$TEXT_ENCODER"}
cp "$work/run/metrics.json" "$out/"
step attention 75 "$python" -m benchmarks.attention --device $device --csv "$out/attention.csv" \
  --subject triple_attention tca "${attention[@]}"
step ranking 30 "$python" -m benchmarks.ranking --device $device --csv "$out/ranking.csv" "${ranking[@]}"
step step 180 "$python" -m benchmarks.step --device $device --csv "$out/step.csv" \
  --only ours matmul eager sdpa sdpa_compiled "${step[@]}"

echo "finished in $SECONDS s; failed: ${failed[*]:-nothing}" | tee -a "$out/log.txt"
((${#failed[@]} == 0))
