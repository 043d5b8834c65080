kind: ragas
