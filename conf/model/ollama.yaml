# Needs a running Ollama, at OLLAMA_API_BASE or on its usual port, and `ollama pull llama3.1`.
kind: litellm
name: ollama_chat/llama3.1
params:
  num_ctx: 32768 # Ollama's own default is too small for many artifacts.
price: {input: 0, output: 0}
