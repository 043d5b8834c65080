id: environment
query: Where do environment variables override the settings?
references:
  - {path: parcel/settings.py, lines: [10, 12]}
