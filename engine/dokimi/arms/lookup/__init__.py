"""Where documentation is looked up: an index of files or of a page, Context7, or an MCP server."""
