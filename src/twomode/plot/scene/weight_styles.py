"""Line widths, line styles and text for edge weights."""

import numpy as np

from twomode.runtime import Floats


def format_short_number(value: float) -> str:
    """Format `value` compactly, for a label."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def is_skewed(weights: Floats) -> bool:
    """Return whether the largest weight is so far above the median that a log scale is needed."""
    positive = weights[weights > 0]
    return len(positive) > 0 and bool(positive.max() > 25 * np.median(positive))


def normalize_weights(weights: Floats) -> Floats:
    """Scale the absolute weights to the range 0 to 1, logarithmically if they are skewed."""
    magnitudes = np.abs(weights)
    if is_skewed(magnitudes):
        magnitudes = np.log(np.maximum(magnitudes, magnitudes[magnitudes > 0].min()))
    if len(magnitudes) == 0 or np.ptp(magnitudes) == 0:
        return np.full(len(magnitudes), 0.35)
    return np.asarray((magnitudes - magnitudes.min()) / np.ptp(magnitudes))


def get_line_styles(weights: Floats) -> list[str] | str:
    """Return the line styles: dashed for a negative weight, and otherwise solid."""
    return ["--" if weight < 0 else "-" for weight in weights] if (weights < 0).any() else "-"


def format_width_note(weights: Floats, value_name: str) -> str:
    """Return the caption text that explains line widths and styles."""
    magnitudes, notes = np.abs(weights), []
    if len(magnitudes) and np.ptp(magnitudes) > 0:
        scale = ", on a log scale" if is_skewed(magnitudes) else ""
        notes.append(
            f"Line width: {value_name}, "
            f"{format_short_number(magnitudes.min())} to {format_short_number(magnitudes.max())}{scale}."
        )
    if (weights < 0).any():
        notes.append("Dashed: negative.")
    return " ".join(notes)
