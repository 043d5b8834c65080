id: next-job
query: Where does priority decide which job runs next?
references:
  - {path: parcel/store/queue.py, lines: [16, 17]}
