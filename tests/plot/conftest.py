import itertools

import matplotlib.pyplot as plt
import pytest

import twomode as tm


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def shoppers():
    return tm.datasets.shoppers()


@pytest.fixture
def get_caption():
    return lambda ax: " ".join(text.get_text() for text in ax.texts if text.get_gid() == "caption").replace(
        "\n", " "
    )


@pytest.fixture
def check_texts():
    """Return a function that asserts that no text overlaps or is clipped, and returns the texts."""

    def check(ax):
        ax.figure.draw_without_rendering()
        texts = [
            *ax.texts,
            ax.title,
            ax.xaxis.label,
            ax.yaxis.label,
            *ax.get_xticklabels(),
            *ax.get_yticklabels(),
        ]
        texts += ax.get_legend().get_texts() if ax.get_legend() else []
        boxes = [
            (t.get_text(), t.get_window_extent().padded(-0.5))
            for t in texts
            if t.get_visible() and t.get_text()
        ]
        for text, box in boxes:
            assert (box.min >= 0).all() and (box.max <= ax.figure.bbox.max).all(), f"{text} is cut off"
        for (one, a), (other, b) in itertools.combinations(boxes, 2):
            assert not a.overlaps(b), f"{one} covers {other}"
        return [text for text, _ in boxes]

    return check
