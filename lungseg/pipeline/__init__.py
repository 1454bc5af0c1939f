"""From a scan to a review."""
