"""Ranks today's files for a bug report or a task.

`reports` reads the query, and `documents` a file. `votes` is history's evidence, which a worker
gathers, and `signals` the code's, which only a checkout has. `fusion` weighs the two.
"""
