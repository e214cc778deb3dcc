"""One shared memory for a team of coding agents."""

from brain._released import serve_old_paths

__version__ = "2.0.0"

serve_old_paths()
