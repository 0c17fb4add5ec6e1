"""The run folder: its files, its format version and its checkpoint."""
