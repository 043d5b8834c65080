kind: citations
