"""The studies of the CamE paper: named variants times seeds, each an ordinary run."""
