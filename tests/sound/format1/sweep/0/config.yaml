concurrency: null
budget:
  usd: null
  calls: null
fresh: false
reuse:
  max_age: P7D
store: /project/store.db
out: /project/sweep/0
name: sweep
description: ''
registry: null
product: null
suite:
  kind: questions
  path: /project/questions.json
  limit: null
  cluster_by: cluster
arms:
  skill:
    kind: skill
    path: /project/kiwi
    inject: references
every_arm: []
against: null
harness:
  kind: chat
model:
  kind: endpoint
  name: subject
  key_env: null
  temperature: null
  max_tokens: null
  structured: native
  params: {}
  timeout: 600.0
  price: null
  base_url: http://model.invalid/v1
judge:
  kind: checks
executor: null
withhold:
- /project/sweep.yaml
trials: 1
seed: 0
stop: all
stats:
  alpha: 0.05
  margin: 5.0
  correction: holm
gate: null
power:
  effect: 10.0
  chance: 0.8
  sd: null
