id: shutdown
query: What makes a worker stop on SIGTERM?
references:
  - {path: parcel/worker.py, lines: [12, 14]}
