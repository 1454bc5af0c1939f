"""The evaluation on real CT and on simulated disease: python -m Testing.evaluation --help."""
