"""Starting, loading and measuring programs."""
