"""A repository as a subject: its manifest, guidance and tasks. Reading one runs nothing of it."""
