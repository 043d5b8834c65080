id: signatures
query: Where is a webhook's signature made, and where is it checked?
references:
  - {path: parcel/net/hooks.py, lines: [6, 11]}
