"""Networks, their windows and their weights."""
