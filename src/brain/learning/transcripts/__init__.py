"""Turns the transcripts of Claude Code and Codex into episodes."""
