"""Mansoor et al., A Generic Approach to Pathological Lung Segmentation."""
