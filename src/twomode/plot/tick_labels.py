"""Row and column labels of a heatmap."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes

from twomode.plot import canvas


def label_axes(ax: Axes, texts: list[list[str]], size: float, title: str, notes: list[str]) -> None:
    """Add the title and caption, and label as many columns and rows as fit in the remaining space."""
    widths = [canvas.estimate_text_widths(names, size) for names in texts]

    def compute_spacing() -> tuple[list[int], bool, bool]:
        """Return the tick steps, whether any label is skipped, and whether column labels must rotate."""
        pitch = np.maximum(canvas.get_size_in_points(ax) / list(map(len, texts)), 0.1)
        steps = np.ceil((size + 1.5) / pitch).astype(int)
        return steps.tolist(), steps.max() > 1, 1.05 * widths[0].max() > pitch[0] * steps[0] - 4

    def set_ticks(tick_indices: Iterable[Sequence[int]], rotated: bool) -> None:
        for axis, names, indices, rotation in zip(
            (ax.xaxis, ax.yaxis), texts, tick_indices, (90 * rotated, 0), strict=True
        ):
            axis.set_ticks(
                indices, [names[n] for n in indices], rotation=rotation, **canvas.make_text_style(size)
            )

    ax.tick_params(length=0)
    _, skips, rotated = compute_spacing()
    for attempt in range(4):
        # Tick layout is slow, and the widest label alone determines the margin.
        set_ticks([[int(axis_widths.argmax())] for axis_widths in widths], rotated)
        canvas.add_title_and_caption(
            ax, title, [*notes, "Not every row and column is labeled." * bool(skips)]
        )
        steps, new_skips, new_rotated = compute_spacing()
        if (new_skips, new_rotated) == (skips, rotated) or (
            attempt and new_skips <= skips and new_rotated <= rotated
        ):
            break
        skips, rotated = new_skips, new_rotated or (attempt > 0 and rotated)
    set_ticks([range(0, len(names), step) for names, step in zip(texts, steps, strict=True)], rotated)
