"""Turns texts, molecules, images and the user's own vectors into cached tensors."""
