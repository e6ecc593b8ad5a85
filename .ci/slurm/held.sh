#!/bin/bash
# Stands on the PATH as `strew`. Runs the real one, and makes a step last without using a processor:
# while the file `hold` exists, nobody reads what strew prints, so it blocks once the pipe is full.
echo "threads=$OMP_NUM_THREADS gpus=$CUDA_VISIBLE_DEVICES" >>tasks
[[ -e hold ]] || exec "$REAL_STREW" "$@"

read_later() {
  trap 'touch warned' USR1
  while [[ -e hold ]]; do sleep 1; done 2>/dev/null
  trap '' USR1
  cat
}
exec "$REAL_STREW" "$@" > >(read_later)
