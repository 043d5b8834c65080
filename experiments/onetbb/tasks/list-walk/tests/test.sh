#!/bin/bash
# Reads the source without its comments, so that the task needs no compiler.
code=$(sed 's://.*::' /app/words.cpp | tr -s '[:space:]' ' ' | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g')
reward=1
has() { grep -Eq "$1" <<<"$code" || { echo "missing: $1"; reward=0; }; }
lacks() { ! grep -Eq "$1" <<<"$code" || { echo "still there: $1"; reward=0; }; }

has 'letters\('
has 'parallel_for_each ?\( ?(std::c?begin\()?words'
has 'std::atomic|combinable|enumerable_thread_specific'
lacks 'tbb::atomic|tbb/atomic'
lacks 'parallel_do'
echo "$reward" > /logs/verifier/reward.txt
