kind: tool_pairs
