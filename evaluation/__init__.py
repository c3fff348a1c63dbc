"""Metrics, baselines and the leaderboard."""
