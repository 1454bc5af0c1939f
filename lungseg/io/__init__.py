"""Scans in, masks out, and their geometry."""
