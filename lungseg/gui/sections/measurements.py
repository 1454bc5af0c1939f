"""The report's measurements, per lung and for both, with what they depend on."""

from typing import Any

from lungseg.gui import widgets
from lungseg.gui.table import Row, Table
from lungseg.gui.workspace import Workspace

_MEASURES = {
    "volume_ml": ("Volume (ml)", 0),
    "effusion_ml": ("Effusion (ml)", 0),
    "mass_g": ("Mass (g)", 0),
    "mean_hu": ("Mean (HU)", 0),
    "median_hu": ("Median (HU)", 0),
    "sd_hu": ("SD (HU)", 0),
    "perc15_hu": ("Perc15 (HU)", 0),
    "laa_950_percent": ("LAA-950 (%)", 1),
    "laa_910_percent": ("LAA-910 (%)", 1),
    "haa_percent": ("HAA, -600 to -250 HU (%)", 1),
    "hyperinflated_ml": ("Hyperinflated (ml)", 0),
    "normally_aerated_ml": ("Normally aerated (ml)", 0),
    "poorly_aerated_ml": ("Poorly aerated (ml)", 0),
    "non_aerated_ml": ("Not aerated (ml)", 0),
    "above_100_hu_ml": ("Above 100 HU (ml)", 0),
}


class Measurements:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._table = Table("Measurements", ("", "Right", "Left", "Both"), 0, (1, 2, 3), least_rows=len(_MEASURES))
        self._table.widget.horizontalHeader().setMinimumSectionSize(65)
        self._basis = widgets.label()
        self.widget = widgets.folded("Measurements", self._table.widget, self._basis)

    def refresh(self) -> None:
        session = self._workspace.session
        self.widget.setVisible(session is not None)
        if not session:
            return
        lungs = [session.report["measurements"][name] for name in ("right", "left", "both")]
        rows = [
            Row((title, *("" if lung[key] is None else f"{lung[key]:,.{digits}f}" for lung in lungs)))
            for key, (title, digits) in _MEASURES.items()
        ]
        self._table.show(rows)
        self._table.widget.setEnabled(not session.report_lags)
        partial = "The scan cuts the lungs off, so volumes are partial. " if lungs[-1]["partial"] else ""
        self._basis.setText(partial + _basis(session.report))


def _basis(report: dict[str, Any]) -> str:
    acquisition, provenance = report["acquisition"], report["provenance"]
    thickness_mm, model = acquisition.get("slice_thickness_mm"), provenance.get("model") or {}
    return (
        f"Slices: {f'{thickness_mm:g} mm' if thickness_mm else 'unknown'}. "
        f"Kernel: {acquisition.get('kernel') or 'unknown'}. "
        f"Model: {model.get('name', 'unknown')}. LungSeg {provenance.get('version', '')}."
    )
