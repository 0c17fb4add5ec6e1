"""Turns texts, molecules and the user's own vectors into cached tensors."""
