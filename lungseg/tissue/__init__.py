"""Lung, pleural fluid or neither, from neighbouring anatomy. Both methods use it."""
