"""Directed edges as one Matplotlib collection, because each arrow patch costs about a millisecond."""

from typing import Any

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import Collection, PolyCollection
from matplotlib.path import Path
from numpy.typing import NDArray

from twomode.runtime import Floats

_CURVATURE = 0.1  # separates the two directions of a pair
_PATH_CODES = np.array([Path.MOVETO, Path.CURVE3, Path.CURVE3])

type _Points = NDArray[np.complex128]  # x + iy, in pixels


class Arrows(Collection):
    """Quadratic Bezier curves between pairs of `endpoints`, with an arrowhead at the second.

    `gaps` and `head_sizes` are in points. The geometry is computed at draw time, so it follows resizing and
    zooming.
    """

    def __init__(
        self, endpoints: Floats, gaps: Floats, head_sizes: Floats, colors: Floats, **style: Any
    ) -> None:
        super().__init__(edgecolors=colors.tolist(), facecolors="none", **style)
        self.endpoints, self._gaps, self._head_sizes = endpoints, gaps, head_sizes
        self.heads = PolyCollection([], facecolors=colors ** (1, 1, 1, 0.7), linewidths=0)
        self.set_paths([])

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        to_pixels, pixels_per_point = self.axes.transData, renderer.points_to_pixels(1.0)
        start, end = to_pixels.transform(self.endpoints.reshape(-1, 2)).view(complex).reshape(-1, 2).T
        control = (start + end) / 2 - 1j * _CURVATURE * (end - start)

        def evaluate_blossom(s: Floats, t: Floats) -> _Points:
            """Return the curve's point if `s == t`, and otherwise the control point of the segment."""
            return np.asarray((1 - s) * (1 - t) * start + (s + t - 2 * s * t) * control + s * t * end)

        def to_data_coordinates(*points: _Points) -> list[Floats]:
            pixels = np.stack(points, axis=1).view(float).reshape(-1, 2)
            return list(to_pixels.inverted().transform(pixels).reshape(-1, len(points), 2))

        step = pixels_per_point / np.maximum(abs(end - start), 1e-9)
        first, last = np.minimum(self._gaps.T * step, 0.45)
        last = 1 - last
        head_start = np.maximum(last - self._head_sizes * step, first)
        base, tip = evaluate_blossom(head_start, head_start), evaluate_blossom(last, last)
        half_width = 0.5j * (tip - base)
        self.set_paths(
            [
                Path(v, _PATH_CODES)
                for v in to_data_coordinates(
                    evaluate_blossom(first, first), evaluate_blossom(first, head_start), base
                )
            ]
        )
        super().draw(renderer)
        self.heads.set_verts(to_data_coordinates(tip, base + half_width, base - half_width))
        self.heads.set(figure=self.figure, transform=to_pixels, clip_box=self.axes.bbox)
        self.heads.draw(renderer)
