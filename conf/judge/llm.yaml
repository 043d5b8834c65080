kind: rubric
