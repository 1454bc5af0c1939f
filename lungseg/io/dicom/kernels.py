"""Reconstruction kernels, as the makers name them."""

import re

_NUMBERED = re.compile(r"(?:[BHIJUDQCTS][a-z]?|FC|FL)(\d\d)[a-z]{0,2}(?:-H)?(?:\\\d)?")
"""Siemens (B30f, Br40d\\3) and Canon (FC08): the number rises with sharpness."""
_NAMED = {
    **dict.fromkeys(("SOFT", "SMOOTH", "A", "EA"), 20),
    **dict.fromkeys(("STANDARD", "STD", "BODY", "B", "EB"), 30),
    **dict.fromkeys(("CHEST", "DETAIL", "C", "EC"), 45),
    **dict.fromkeys(("BONE", "SHARP", "D", "E", "L", "YA", "YB"), 60),
    **dict.fromkeys(("LUNG", "BONEPLUS", "EDGE", "YC", "YD"), 70),
}
_UNKNOWN_SHARPNESS = 50


def kernel_name(kernel: str) -> str | None:
    """The field is free text and could hold anything, so only a name that is known to be a kernel's is passed on."""
    return kernel if kernel.upper() in _NAMED or _NUMBERED.fullmatch(kernel) else None


def sharpness(kernel: str) -> int:
    """On Siemens' scale: 30 for soft tissue, 70 for lung."""
    numbered = _NUMBERED.fullmatch(kernel)
    return int(numbered[1]) if numbered else _NAMED.get(kernel.upper(), _UNKNOWN_SHARPNESS)
