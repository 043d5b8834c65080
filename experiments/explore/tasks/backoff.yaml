id: backoff
query: Where is the delay before a retry worked out, and where is it applied?
references:
  - {path: parcel/net/retry.py, lines: [8, 10]}
  - {path: parcel/worker.py, lines: [30]}
