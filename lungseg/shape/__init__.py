"""The model-based segmenter (fusion paper, section 2.3)."""
