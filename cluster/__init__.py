"""Starting or joining Ray, and running functions on it."""
