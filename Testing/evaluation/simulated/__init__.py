"""Disease painted into real scans, for testing only. It shares no code with the simulator that trains the models."""
