"""Where training keeps its files, and finding folders of a kind."""

from collections.abc import Callable, Iterator
from pathlib import Path

from lungseg.review.case import is_case


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("lungseg", appauthor=False)


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("lungseg", appauthor=False) / "examples"


def folders_under(root: Path, is_leaf: Callable[[Path], bool], depth: int = 4) -> Iterator[Path]:
    """`root` and the folders in it, but for hidden ones and those within a leaf."""
    yield root
    if depth and not is_leaf(root):
        for folder in sorted(filter(Path.is_dir, root.glob("[!.]*"))):
            yield from folders_under(folder, is_leaf, depth - 1)


def cases_under(root: Path) -> list[Path]:
    return [folder for folder in folders_under(root, is_case) if is_case(folder)]
