"""The names, colours and SNOMED CT codes of our segments. Light to import, so the panel can use it too."""

from typing import NamedTuple


class Code(NamedTuple):
    scheme: str
    value: str
    meaning: str


class Segment(NamedTuple):
    label: int
    name: str
    color: tuple[float, float, float]
    category: Code
    kind: Code
    side: Code | None = None

    @property
    def slicer_terminology(self) -> str:
        """The value of a segment's TerminologyEntry tag in Slicer."""
        codes = ["^".join(code or ("", "", "")) for code in (self.category, self.kind, self.side)]
        terminology = "Segmentation category and type - DICOM master list"
        return "~".join([terminology, *codes, "Anatomic codes - DICOM master list", "^^", "^^"])


_ANATOMY = Code("SCT", "123037004", "Anatomical Structure")
_ALTERED = Code("SCT", "49755003", "Morphologically Altered Structure")
_LUNG = Code("SCT", "39607008", "Lung")

SEGMENTS = (
    Segment(1, "Right lung", (0.34, 0.71, 0.91), _ANATOMY, _LUNG, Code("SCT", "24028007", "Right")),
    Segment(2, "Left lung", (0.0, 0.45, 0.70), _ANATOMY, _LUNG, Code("SCT", "7771000", "Left")),
    Segment(3, "Pleural effusion", (0.8, 0.47, 0.65), _ALTERED, Code("SCT", "60046008", "Pleural effusion")),
)
