kind: chat
