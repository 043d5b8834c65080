#!/bin/bash
# Reads the source without its comments, so that the task needs no compiler.
code=$(sed 's://.*::' /app/scale.cpp | tr -s '[:space:]' ' ' | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g')
reward=1
has() { grep -Eq "$1" <<<"$code" || { echo "missing: $1"; reward=0; }; }
lacks() { ! grep -Eq "$1" <<<"$code" || { echo "still there: $1"; reward=0; }; }

has 'void scale\('
has '(global_control \w+ ?[({]|\w+ ?= ?[a-z:]*global_control ?[({])[^;]*max_allowed_parallelism ?,[^;]*threads.*parallel_for'
lacks 'task_scheduler_init'
echo "$reward" > /logs/verifier/reward.txt
