"""Overlap, distance and density measurements."""
