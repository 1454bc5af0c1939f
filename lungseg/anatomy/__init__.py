"""Landmarks of the chest that both methods need."""
