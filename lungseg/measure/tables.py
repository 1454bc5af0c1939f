"""Tables that read well in a terminal and are valid Markdown."""

import math
from collections.abc import Iterable, Sequence


def number(value: float | None, style: str = ".4f") -> str:
    return "-" if value is None or math.isnan(value) else format(value, style)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[printable(str(cell)).replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def printable(text: str) -> str:
    """A file's name may hold characters that would steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
