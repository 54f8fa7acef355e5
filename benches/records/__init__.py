"""The sections of off_policy.py, and the problems whose records they evaluate."""
