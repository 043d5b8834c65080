id: worker-limit
query: Where is the number of workers clamped?
references:
  - {path: parcel/settings.py, lines: [17, 19]}
