"""Greedy placement of point labels, without overlaps and inside the Axes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation

from twomode.plot.canvas import estimate_text_widths, get_size_in_points, make_text_style
from twomode.runtime import Floats, Ints

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)], float)
_MIN_LABEL_BUDGET = 32
_LABEL_BACKGROUND = {"boxstyle": "round,pad=0.1", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
_MIN_SIZE_FACTOR = 0.9  # a label's true size is at least this fraction of its estimated size
_NO_POINTS = np.empty((0, 2))
_PADDING = 1.5  # points around a label


def label_points(
    ax: Axes, xy: Floats, diameters: Floats, texts: Sequence[str], size: float, avoid: Floats = _NO_POINTS
) -> str:
    """Label the points in order, skipping those with no free position, and return a caption note.

    Among the free positions, a label prefers those far from other points and from `avoid`.
    """
    style = make_text_style(
        size, zorder=5, ha="center", va="center", in_layout=False, textcoords="offset points"
    )
    labels = [ax.annotate(text, (x, y), (0, 0), **style) for text, (x, y) in zip(texts, xy, strict=True)]
    # Beyond this amount of text, more labels only obscure the plot.
    character_budget = get_size_in_points(ax).prod() / size**2 / 7
    max_labels = max(
        _MIN_LABEL_BUDGET,
        int(np.searchsorted(np.cumsum([len(text) + 4 for text in texts]), character_budget)),
    )
    min_sizes = _MIN_SIZE_FACTOR * np.c_[estimate_text_widths(texts, size), np.full(len(texts), size)]
    ax.add_artist(placer := _LabelPlacer(ax, labels, xy, avoid, diameters / 2, min_sizes, max_labels))
    with warnings.catch_warnings(action="ignore"):  # drawing warns of a missing glyph; measuring need not
        all_fit = len(labels) <= max_labels and placer.place_labels(None)
    return "" if all_fit else "Nodes are labeled where there is room."


@dataclass(eq=False)
class _LabelPlacer(Artist):
    """An artist that positions the labels at draw time, so they follow resizing and zooming."""

    ax: Axes
    labels: list[Annotation]
    xy: Floats
    avoid: Floats
    radii: Floats
    min_sizes: Floats  # typesetting is slow, so it is skipped unless a box of this size fits
    max_labels: int
    zorder = 4

    def __post_init__(self) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._last_view: object = None

    def draw(self, renderer: RendererBase) -> None:
        # Saving draws twice, the first time only for the layout.
        view = type(renderer), self.ax.figure.dpi, self.ax.bbox.bounds, self.ax.viewLim.bounds
        if view != self._last_view:
            self._last_view = view
            self.place_labels(renderer)

    def place_labels(self, renderer: RendererBase | None) -> bool:
        """Position or hide each label, and return whether all are visible."""
        to_points = 72 / self.ax.figure.dpi
        centers = self.ax.transData.transform(self.xy) * to_points
        obstacles = np.r_[centers, self.ax.transData.transform(self.avoid) * to_points]
        low, high = self.ax.bbox.get_points() * to_points
        # In a dense plot, a label next to another point would be read as that point's label.
        crowded = len(centers) > _MIN_LABEL_BUDGET
        clearance = self.radii[:, None] + 4 * crowded
        occupied = np.hstack([centers - clearance, centers + clearance]).T  # marker boxes, then label boxes
        # With few points, also try one line above and below, which separates coincident points.
        line_offsets = np.repeat([0] if crowded else [0, 1, -1], len(_DIRECTIONS))
        directions = np.resize(_DIRECTIONS, (len(line_offsets), 2))
        units = directions / np.linalg.norm(directions, axis=1, keepdims=True)

        def find_free_boxes(index: int, size: Floats) -> tuple[Floats, Ints]:
            box_centers = (
                centers[index] + directions * size / 2 + units * (self.radii[index] + _PADDING + 0.5)
            )
            box_centers[:, 1] += line_offsets * (size[1] + 2 * _PADDING + 0.1)
            boxes = np.concatenate(
                [box_centers - (size / 2 + _PADDING), box_centers + (size / 2 + _PADDING)], axis=1
            )
            x0, y0, x1, y1 = boxes.T[:, :, None]
            overlaps = (x0 < occupied[2]) & (y0 < occupied[3]) & (x1 > occupied[0]) & (y1 > occupied[1])
            overlaps[:, index] = False
            inside = ((boxes[:, :2] >= low) & (boxes[:, 2:] <= high)).all(1)
            return boxes, np.flatnonzero(inside & ~overlaps.any(1))

        visible_count, in_view = 0, ((low <= centers) & (centers <= high)).all(1)
        for index, label in enumerate(self.labels):
            label.set_visible(
                visible_count < self.max_labels
                and in_view[index]
                and len(find_free_boxes(index, self.min_sizes[index])[1]) > 0
            )
            if not label.get_visible():
                continue
            boxes, free = find_free_boxes(index, np.array(label.get_window_extent(renderer).size) * to_points)
            label.set_visible(len(free) > 0)
            if len(free):
                cost = _compute_crowding(boxes[free], np.delete(obstacles, index, axis=0)) + np.abs(
                    line_offsets[free]
                )
                best = boxes[free[cost.argmin()]]
                label.set_position(tuple((best[:2] + best[2:]) / 2 - centers[index]))
                if label.get_bbox_patch() is None:
                    label.set_bbox(_LABEL_BACKGROUND)
                occupied, visible_count = np.c_[occupied, best], visible_count + 1
        return visible_count == len(self.labels)


def _compute_crowding(boxes: Floats, points: Floats) -> Floats:
    """Return each box's proximity to `points`, which a reader might associate with the label."""
    offsets = np.maximum(np.maximum(boxes[:, None, :2] - points, points - boxes[:, None, 2:]), 0)
    return np.asarray((1 / (np.square(offsets).sum(2) + 25)).sum(1))
