"""Examples that took an analysis of the scan to make are kept, so that retraining stays quick."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress

from lungseg.errors import InputError
from lungseg.learning.examples import METHODS, Examples
from lungseg.learning.places import cache_folder
from lungseg.learning.teachable import TEACHABLE
from lungseg.models.model import Model
from lungseg.storage import Arrays, nest, read_archive, refusing_damage, unnest, write_archive
from lungseg.version import __version__

FORMAT_VERSION = 1
_KIND = "cache of examples"


class ExampleCache:
    def __init__(self, model: Model) -> None:
        """Features rest on the model's shape and tissue parts, and on no other."""
        self.model = model
        analysing = Model(nest("shape", model.part("shape")) | nest("tissue", model.part("tissue")))
        self._versions = [__version__, analysing.fingerprint, *(TEACHABLE[name].features_version for name in METHODS)]

    def get(self, subject: object, make: Callable[[], dict[str, Examples]]) -> dict[str, Examples]:
        """`subject` is JSON that changes whenever the result of `make` would."""
        path = cache_folder() / hashlib.sha256(json.dumps([self._versions, subject]).encode()).hexdigest()[:32]
        with suppress(InputError), refusing_damage(path, _KIND):
            header, stored = read_archive(path, _KIND, FORMAT_VERSION)
            return {name: Examples.from_arrays(unnest(str(n), stored)) for n, name in enumerate(header["names"])}
        made = make()
        arrays: Arrays = {}
        for number, examples in enumerate(made.values()):
            arrays |= nest(str(number), examples.to_arrays())
        with suppress(OSError):  # It only saves work.
            path.parent.mkdir(parents=True, exist_ok=True)
            write_archive(path, _KIND, FORMAT_VERSION, {"names": list(made)}, arrays)
        return made
