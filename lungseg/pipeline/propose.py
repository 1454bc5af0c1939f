"""Run the chosen method on an analysed scan."""

from dataclasses import asdict, replace

import numpy as np

from lungseg.anatomy.body import no_lungs
from lungseg.fusion.features import Opinions
from lungseg.fusion.method import fuse
from lungseg.fusion.region_growing import grow_lungs
from lungseg.pipeline.analysis import Analysis
from lungseg.pipeline.options import Options
from lungseg.pipeline.outside_masks import completed
from lungseg.pipeline.plausibility import find_concerns
from lungseg.review.assemble import Draft, assemble
from lungseg.review.proposal import Proposal
from lungseg.storage import Arrays
from lungseg.threads import together
from lungseg.tissue.offers import offer_air, offer_effusion
from lungseg.version import __version__


def propose(analysis: Analysis, options: Options, outside_masks: Arrays | None = None) -> Proposal:
    thorax, tissue, model = analysis.thorax, analysis.tissue, analysis.model
    outside_masks = outside_masks or {}
    draft = offer_air(_draft(analysis, options, outside_masks), thorax, tissue)
    if not draft.lung().any():
        raise no_lungs(thorax.scan, f"the method {options.method} found none")
    proposal, concerns = together(lambda: assemble(draft, thorax, tissue.sides), lambda: find_concerns(analysis, draft))
    chosen = asdict(options) | {
        "inputs": [*options.segmenters, *outside_masks],
        "seeds_mm": [list(seed) for seed in options.seeds_mm],
    }
    provenance = {
        "version": __version__,
        "method": chosen.pop("method"),
        "model": {"name": model.name, "fingerprint": model.fingerprint},
        "options": chosen,
    }
    evidence = {"lung": _as_bytes(tissue.lung), "effusion": _as_bytes(tissue.effusion), "side": tissue.sides}
    return replace(proposal, evidence=evidence, concerns=concerns, provenance=provenance)


def _draft(analysis: Analysis, options: Options, outside_masks: Arrays) -> Draft:
    thorax, shape, tissue, model = analysis.thorax, analysis.shape, analysis.tissue, analysis.model
    if options.method == "pls":
        return _pls(analysis, options)
    masks = {"region-growing": grow_lungs(thorax), "shape-model": shape.lungs > 0}
    if options.method != "fusion":
        alone = Draft(masks[options.method], np.zeros(thorax.hu.shape, np.int32), [], layers=masks)
        return offer_effusion(alone, thorax, tissue)
    findings = {}
    if "pls" in options.segmenters:
        pls = _pls(analysis, options)
        masks["pls"], findings = pls.lung(), pls.findings
    built_in = {name: masks[name] for name in options.segmenters}
    outside = {name: completed(mask, tissue) for name, mask in outside_masks.items()}
    opinions = Opinions(masks["region-growing"], tuple(outside.values()))
    draft = fuse(built_in | outside, opinions, thorax, shape, tissue, model)
    return replace(draft, layers=built_in | outside_masks, findings=findings)


def _pls(analysis: Analysis, options: Options) -> Draft:
    from lungseg.pls.method import propose_pls

    return propose_pls(
        analysis.thorax,
        analysis.tissue,
        analysis.model,
        seeds_mm=options.seeds_mm,
        refine=options.refine,
        keep_trachea=options.keep_trachea,
    )


def _as_bytes(probability: np.ndarray) -> np.ndarray:
    return (probability * 255 + 0.5).astype(np.uint8)
