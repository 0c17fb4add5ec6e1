"""Benchmarks. Each prints ratios within one run, and can write them as CSV."""
