"""Renders runs as HTML, Markdown, JUnit XML, a badge and terminal text."""
