id: duplicates
query: Why is a job that is submitted twice queued only once?
references:
  - {path: parcel/store/queue.py, lines: [8, 12]}
