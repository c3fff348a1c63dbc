"""Recipes, losses, the training loop, checkpoints and previews."""
