id: crashed-worker
query: How does a job come back after its worker has crashed?
references:
  - {path: parcel/store/queue.py, lines: [23, 27]}
