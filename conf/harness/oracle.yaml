kind: oracle
