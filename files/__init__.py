"""Paths, atomic writes, downloads, pictures and messages to the user."""
