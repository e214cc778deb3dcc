"""Reads what has happened in a project, from git and from transcripts, into episodes."""
