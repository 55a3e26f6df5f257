"""What every report must do on a screen of any width, and on paper."""

import re

import numpy as np
import pypdfium2

WIDTHS = (360, 390, 600, 1280)

# The text of each cell that runs off the page, or that neither shows its label nor ends where a heading above it does.
_STRAYS = """() => {
  const span = (element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect();
  };
  const valueEnd = (cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell.firstChild);
    return range.getBoundingClientRect().right;
  };
  const isPlaced = (cell) => {
    const headings = [...cell.closest("table").querySelectorAll("thead th")].filter((each) => each.checkVisibility());
    if (!headings.length) return !["none", '""'].includes(getComputedStyle(cell, "::before").content);
    return headings.some((heading) => Math.abs(span(heading).right - valueEnd(cell)) < 2);
  };
  document.querySelectorAll("details").forEach((each) => (each.open = true));
  return [...document.querySelectorAll("table:not(.prose) tbody td:not(.text)")]
    .filter((cell) => cell.firstChild && (span(cell).right > innerWidth || !isPlaced(cell)))
    .map((cell) => cell.innerText);
}"""


def check_screens(page, report):
    page.goto(report.as_uri())
    assert page.locator("tbody td").count()
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(_STRAYS) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def check_paper(page, report):
    """Print to A4 as a browser does by default, without backgrounds. Returns the document."""
    page.goto(report.as_uri())
    document = pypdfium2.PdfDocument(page.pdf(format="A4"))
    printed = _squeezed("".join(sheet.get_textpage().get_text_bounded() for sheet in document))
    cells = [_squeezed(text) for text in page.locator("tbody td:not(.prose td)").all_text_contents()]
    assert cells
    assert [cell for cell in set(cells) if printed.count(cell) < cells.count(cell)] == []
    return document


def has_colour(sheet, colour):
    """Whether an area of a printed page has this colour."""
    return (np.asarray(sheet.render(scale=0.5).to_pil().convert("RGB")) == colour).all(axis=2).sum() > 500


def _squeezed(text):
    return re.sub(r"\s", "", text)
