"""A trained run, and the answers that it gives."""
