"""The rows of speed.py."""
