from dataclasses import replace

import numpy as np
import pytest

from lungseg import InputError
from lungseg.models.model import shipped_model
from lungseg.pipeline.analysis import analyse
from lungseg.pipeline.options import Options
from lungseg.pipeline.propose import propose
from Testing.proposals import small_scan


@pytest.mark.parametrize(("part", "newer"), [("shape", False), ("tissue", False), ("tissue", True)])
def test_a_model_of_another_version_is_refused_by_name(part, newer):
    arrays = shipped_model().part(part)
    if part == "shape":
        del arrays["left/coupling"]
    elif newer:
        arrays["features_version"] = arrays["features_version"] + 1
    else:
        arrays["weights_0"] = arrays["weights_0"][1:]
    model = replace(shipped_model().with_part(part, arrays), card={"name": "Ward 7"})
    with pytest.raises(InputError, match="'Ward 7' was made for another version"):
        analyse(small_scan(), model)


def test_an_unknown_kind_of_classifier_is_refused(phantom_analysis):
    model = shipped_model().with_part("chunks", shipped_model().part("chunks") | {"kind": np.array("boosted")})
    with pytest.raises(InputError, match=r"boosted\. Upgrade"):
        propose(replace(phantom_analysis, model=model), Options())
