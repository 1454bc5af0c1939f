"""Training examples, and fitting models to them."""
