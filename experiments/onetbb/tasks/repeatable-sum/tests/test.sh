#!/bin/bash
# Reads the source without its comments, so that the task needs no compiler.
code=$(sed 's://.*::' /app/sum.cpp | tr -s '[:space:]' ' ' | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g')
reward=1
has() { grep -Eq "$1" <<<"$code" || { echo "missing: $1"; reward=0; }; }
lacks() { ! grep -Eq "$1" <<<"$code" || { echo "still there: $1"; reward=0; }; }

has 'double total\('
has 'parallel_deterministic_reduce ?\('
has 'blocked_range'
lacks '\bparallel_reduce ?\('
lacks '(auto|affinity)_partitioner'
echo "$reward" > /logs/verifier/reward.txt
