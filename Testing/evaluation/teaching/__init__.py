"""Does teaching work? Simulated disease, a scripted reviewer who knows the truth, and patients the model never saw."""
