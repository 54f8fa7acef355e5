"""A numpy port of the `hiv` simulator, and the peer that is tried in it."""
