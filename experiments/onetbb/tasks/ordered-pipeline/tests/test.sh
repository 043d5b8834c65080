#!/bin/bash
# Reads the source without its comments, so that the task needs no compiler.
code=$(sed 's://.*::' /app/squares.cpp | tr -s '[:space:]' ' ' | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g')
reward=1
has() { grep -Eq "$1" <<<"$code" || { echo "missing: $1"; reward=0; }; }
lacks() { ! grep -Eq "$1" <<<"$code" || { echo "still there: $1"; reward=0; }; }

has 'squares\('
has 'parallel_pipeline'
has 'filter_mode::serial_in_order.*filter_mode::parallel\b.*filter_mode::serial_in_order'
lacks '\bfilter::'
lacks 'serial_out_of_order'
echo "$reward" > /logs/verifier/reward.txt
