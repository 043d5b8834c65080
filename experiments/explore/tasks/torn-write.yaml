id: torn-write
query: Where is a journal line with a bad checksum noticed?
references:
  - {path: parcel/store/journal.py, lines: [10, 15]}
