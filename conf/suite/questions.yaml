kind: questions
