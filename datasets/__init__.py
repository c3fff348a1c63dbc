"""Stroke sources, the pictures rendered from them, shards and the loader."""
