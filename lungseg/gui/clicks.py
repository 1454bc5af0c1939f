"""Clicks in the views. Drags, and clicks that place points, stay Slicer's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import slicer

from lungseg.gui import surfaces, views

_STILL_PIXELS = 4
_BEFORE_SLICER = 1.0


class Clicks:
    def __init__(self, in_slice: Callable[[list[float]], None], on_surface: Callable[[int], None]) -> None:
        self._in_slice, self._on_surface = in_slice, on_surface
        self._observers: list[tuple[Any, int]] = []
        self._pressed_at: tuple[int, int] | None = None

    def start(self) -> None:
        if layout := slicer.app.layoutManager():
            layout.connect("layoutChanged(int)", self._watch_views)
        self._watch_views()

    def stop(self) -> None:
        if layout := slicer.app.layoutManager():
            layout.disconnect("layoutChanged(int)", self._watch_views)
        self._forget_views()

    def _forget_views(self) -> None:
        for interactor, tag in self._observers:
            interactor.RemoveObserver(tag)
        self._observers.clear()

    def _watch_views(self) -> None:
        self._forget_views()
        for widget in views.slice_widgets():
            self._watch(widget.sliceView().interactor(), partial(self._slice_clicked, widget.mrmlSliceNode()))
        for widget in views.three_d_widgets():
            view = widget.threeDView()
            self._watch(view.interactor(), partial(self._three_d_clicked, view.renderWindow()))

    def _watch(self, interactor: Any, clicked: Callable[[int, int], None]) -> None:
        def press(*_: Any) -> None:
            mode = slicer.app.applicationLogic().GetInteractionNode()
            viewing = mode.GetCurrentInteractionMode() != mode.Place
            self._pressed_at = interactor.GetEventPosition() if viewing else None

        def release(*_: Any) -> None:
            pressed_at, self._pressed_at = self._pressed_at, None
            if pressed_at and math.dist(pressed_at, interactor.GetEventPosition()) <= _STILL_PIXELS:
                clicked(*pressed_at)

        for event, observer in (("LeftButtonPressEvent", press), ("LeftButtonReleaseEvent", release)):
            self._observers.append((interactor, interactor.AddObserver(event, observer, _BEFORE_SLICER)))

    def _slice_clicked(self, slice_node: Any, x: int, y: int) -> None:
        self._in_slice(list(slice_node.GetXYToRAS().MultiplyPoint([x, y, 0, 1])[:3]))

    def _three_d_clicked(self, window: Any, x: int, y: int) -> None:
        self._on_surface(surfaces.label_at(window.GetRenderers().GetFirstRenderer(), x, y))
