id: give-up
query: Where is a job that keeps failing given up for dead?
references:
  - {path: parcel/worker.py, lines: [24, 28]}
