"""Attributes as plain Python values, whether they are absent, empty, single or multiple."""

import math
from functools import cache, lru_cache
from typing import Any

from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import Tag

tag_of = cache(Tag)


def text(header: Dataset, keyword: str) -> str:
    return "\\".join(map(str, _values(header, keyword))).strip()


def numbers(header: Dataset, keyword: str) -> tuple[float, ...]:
    """None at all if one is not a number, as happens with decimal commas and in anonymised files."""
    try:
        found = tuple(map(float, _values(header, keyword)))
    except ValueError:
        return ()
    return found if math.isfinite(sum(found)) else ()


def number(header: Dataset, keyword: str) -> float | None:
    return next(iter(numbers(header, keyword)), None)


def whole(header: Dataset, keyword: str) -> int | None:
    found = number(header, keyword)
    return None if found is None else int(found)


def _values(header: Dataset, keyword: str) -> tuple[Any, ...]:
    element = header.get_item(tag_of(keyword))
    if element is None:
        return ()
    if isinstance(element, RawDataElement) and keyword != "SeriesDescription":  # which needs the file's character set
        return _converted(element._replace(value_tell=0))
    return _as_tuple(header[element.tag].value)


@lru_cache(maxsize=1024)
def _converted(raw: RawDataElement) -> tuple[Any, ...]:
    """Converting values is most of what a header costs, and nearly all are the same from slice to slice."""
    return _as_tuple(Dataset({raw.tag: raw})[raw.tag].value)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, MultiValue) else () if value is None or value == "" else (value,)
