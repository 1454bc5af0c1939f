"""Whole studies: batch runs, the cohort table, triage and export."""
