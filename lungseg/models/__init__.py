"""The model format, prediction from stored arrays, and the shipped model."""
