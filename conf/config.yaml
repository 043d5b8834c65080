# The root of every experiment. Other keys and their defaults are in docs/config.md.
defaults:
  - _self_
  - product: null
  - suite: questions
  - arms: null
  - harness: null
  - model: local
  - judge: null
  - gate: null
  - executor: null
  - experiment: null

hydra:
  output_subdir: null
  job:
    chdir: false
