"""The legend, and the controls for what the views show."""

from dataclasses import replace

import qt

from lungseg.gui import palette, views, widgets
from lungseg.gui.keys import Keys
from lungseg.gui.workspace import Workspace

_NO_LAYER = "Nothing"


def legend() -> widgets.Widget:
    def entry(text: str, colour: palette.Colour, fill: float) -> widgets.Widget:
        name = widgets.label(text)
        name.setWordWrap(False)
        return widgets.row(widgets.key(colour, fill), name, stretch=1)

    grey = (0.75, 0.75, 0.75)
    decisions = (entry(palette.WORDS[what], colour, 1.0) for what, colour in palette.COLOURS.items())
    return widgets.column(
        widgets.row(*decisions, entry("Unsure", palette.UNSURE, 1.0)),
        widgets.row(
            entry("Faint: automatic", grey, palette.CLASSIFIER_FILL),
            entry("Strong, ✓: a person", grey, palette.PERSON_FILL),
            entry("Black or white: picked", palette.PICKED, 0.0),
        ),
    )


class Viewing:
    def __init__(self, workspace: Workspace, keys: Keys) -> None:
        self._workspace = workspace

        def switch(text: str, key: str, hint: str) -> widgets.Widget:
            return keys.bind(key, widgets.button(f"{text} ({key})", hint, self._change, qt.QCheckBox))

        self._hide = switch("Hide", "H", "Show the bare CT.")
        self._outlines = switch("Outlines only", "O", "Leave out the fill.")
        self._soft = switch("Soft-tissue window", "W", "Tells fluid, consolidation and liver apart.")
        self._layer = widgets.choice("Also show", "Lay one input, or one stage of the method, over the slices.")
        self._layer.connect("activated(int)", self._change)
        self._layers = [""]
        self.widget = widgets.column(
            widgets.row(self._hide, self._outlines, self._soft), widgets.form({"Also show:": self._layer})
        )

    def _change(self) -> None:
        workspace, window = self._workspace, "Soft tissue" if self._soft.checked else "Lung"
        if workspace.session and window != workspace.look.window:
            views.set_window(workspace.session.volume, window, workspace.session.hu_offset)
        workspace.look = replace(
            workspace.look,
            hidden=self._hide.checked,
            outlines_only=self._outlines.checked,
            window=window,
            layer=self._layers[self._layer.currentIndex],
        )
        workspace.on_change()

    def refresh(self) -> None:
        if session := self._workspace.session:
            layer = self._workspace.look.layer
            self._layers = ["", *session.review.proposal.layers]
            names = [name[:1].upper() + name[1:].replace("-", " ") for name in self._layers[1:]]
            widgets.offer(self._layer, [_NO_LAYER, *names], self._layers.index(layer) if layer in self._layers else 0)
