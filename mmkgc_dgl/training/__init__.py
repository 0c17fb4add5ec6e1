"""Objectives, the optimiser's step, and the loop over epochs."""
