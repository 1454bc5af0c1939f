"""Gill and Beichel, An Approach for Reducing the Error Rate in Automated Lung Segmentation."""
