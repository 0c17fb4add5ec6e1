"""Filtered ranks and the metrics made of them."""
