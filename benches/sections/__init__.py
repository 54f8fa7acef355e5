"""The sections of regret.py."""
