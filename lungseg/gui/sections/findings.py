"""Whether the result needs a look and why, and the lung volumes as they are now."""

import qt

from lungseg.gui import palette, widgets
from lungseg.gui.sections.options import in_panel_words
from lungseg.gui.workspace import Workspace

_FIRST_NOTES = 3
"""The weightiest. More would crowd out the list of chunks."""


class Findings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._verdict = widgets.label()
        self._verdict.setToolTip(widgets.tip("The risk of a wrong outline, from 0 to 1. From 0.5 it needs review."))
        self._all = widgets.button("Show all", "", lambda: workspace.on_change(), qt.QCheckBox)
        self._volumes = [widgets.label(bold=True) for _ in range(3)]
        keys = [
            widgets.key(colour, palette.CLASSIFIER_FILL) for colour in (palette.RIGHT, palette.LEFT, palette.EFFUSION)
        ]
        figures = (widgets.row(key, text, stretch=1) for key, text in zip(keys, self._volumes, strict=True))
        self.widget = widgets.column(self._verdict, self._all, widgets.row(*figures))

    def refresh(self) -> None:
        if not (session := self._workspace.session):
            return
        report = session.report
        headline = "The segmentation needs review" if report["needs_review"] else "The segmentation looks plausible"
        notes = [f"• {in_panel_words(note)}" for note in (*report["reasons"], *report["warnings"])]
        self._all.setText(f"Show all {len(notes)} reasons and warnings")
        self._all.setVisible(len(notes) > _FIRST_NOTES)
        notes = notes if self._all.checked else notes[:_FIRST_NOTES]
        text = "\n".join([f"{headline} (risk {report['risk']:.2f})", *notes])
        widgets.banner(self._verdict, text, palette.UNSURE if report["needs_review"] else palette.ACCEPTED)
        for widget, (name, volume_ml) in zip(self._volumes, session.review.volumes_ml().items(), strict=True):
            widget.setText(f"{name.capitalize()} {volume_ml:,.0f} ml")
