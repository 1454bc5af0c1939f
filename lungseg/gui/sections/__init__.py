"""The parts of the panel, from top to bottom. Each has a `widget` and a `refresh` that shows the workspace."""
