"""The stages of PLS, in order. They name its layers and the sources of its chunks."""

from enum import StrEnum


class Stage(StrEnum):
    CONNECTEDNESS = "fuzzy-connectedness"
    CAVITIES = "cavities"
    TEXTURE = "texture"
    EFFUSION = "effusion"
    TRACHEA = "trachea"
