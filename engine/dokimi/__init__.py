"""Dokimi measures whether a skill, doc source, MCP server or profile really helps an agent."""
