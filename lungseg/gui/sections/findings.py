"""Whether the result needs a look and why, and the lung volumes as they are now."""

from lungseg.gui import palette, widgets
from lungseg.gui.sections.options import in_panel_words
from lungseg.gui.workspace import Workspace


class Findings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._verdict = widgets.label()
        self._volumes = [widgets.label(bold=True) for _ in range(3)]
        keys = [
            widgets.key(colour, palette.CLASSIFIER_FILL) for colour in (palette.RIGHT, palette.LEFT, palette.EFFUSION)
        ]
        figures = (widgets.row(key, text, stretch=1) for key, text in zip(keys, self._volumes, strict=True))
        self.widget = widgets.column(self._verdict, widgets.row(*figures))

    def refresh(self) -> None:
        if not (session := self._workspace.session):
            return
        report = session.report
        headline = "Needs review" if report["needs_review"] else "No problem found"
        notes = (f"• {in_panel_words(note)}" for note in (*report["reasons"], *report["warnings"]))
        text = "\n".join([f"{headline} (risk {report['risk']:.2f})", *notes])
        widgets.banner(self._verdict, text, palette.UNSURE if report["needs_review"] else palette.ACCEPTED)
        for widget, (name, volume_ml) in zip(self._volumes, session.review.volumes_ml().items(), strict=True):
            widget.setText(f"{name.capitalize()} {volume_ml:,.0f} ml")
