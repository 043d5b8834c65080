# Mergeability of a repository task. Add a model: model@judge.model=sonnet
kind: merge
