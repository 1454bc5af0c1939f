"""Numbers in sentences."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def millilitres(volume_ml: float) -> str:
    return f"{volume_ml:,.{int(0 < volume_ml < 10)}f} ml"
