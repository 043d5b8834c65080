# No model: a loopback server that reads what an agent CLI sends, for suite=guidance.
kind: recorder
