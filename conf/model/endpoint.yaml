# Any OpenAI-compatible server. It is sent a key only from the variable that key_env names.
kind: endpoint
name: ???
base_url: ???
key_env: null
