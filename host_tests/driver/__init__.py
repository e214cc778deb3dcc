"""Runs the real Claude Code and Codex against a scripted model. `scripts/test-hosts` starts it."""
