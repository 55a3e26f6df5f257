"""Subjects' names: which may be enrolled, which are the same person's, and how to print them.

A name keeps the invisible characters that it was first enrolled with, because Persian, Indic scripts and emoji are
drawn wrongly without theirs. But they never tell two people apart. A gallery from release 0.1.0 may hold names that
are blank, or that differ in nothing else, so an exact spelling always finds its own person.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from nasion.errors import GalleryError

MAX_NAME_LENGTH = 200

_BLANK_SYMBOLS = "\u2800\U0001d159"  # Braille with no dots and a note with no head, which are drawn as spaces.
_HANGUL_FILLERS = "\u115f\u1160\u3164\uffa0"  # Drawn as a space or as nothing, depending on the font.
# Unicode's Default_Ignorable_Code_Point, less the tags that spell a flag, and with the blank symbols.
# Both Python's `re` and SQLite's GLOB read this notation.
INVISIBLE = (
    "[\u00ad\u034f\u061c\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e001f\U000e0080-\U000e0fff"
    f"{_HANGUL_FILLERS}{_BLANK_SYMBOLS}]"
)

_CONTROL_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# The controls that a name may need: the two joiners, Mongolian's vowel separator, and the tags in three emoji flags.
_NEEDED_CONTROLS = (
    "\u200c",
    "\u200d",
    "\u180e",
    *(
        "\N{WAVING BLACK FLAG}" + "".join(chr(0xE0000 + ord(letter)) for letter in country) + "\N{CANCEL TAG}"
        for country in ("gbeng", "gbsct", "gbwls")
    ),
)
# The page's scan.js has the same rule.
_LIKE_A_REJECTION = r"(?i)(a )?(stranger|undecided)\b"


class BadNameError(GalleryError):
    """A name cannot be enrolled, or does not say which person is meant."""


def subject_name(text: str) -> str:
    """A name as it is stored: the same however its accents and spaces were typed. Letter case counts."""
    if not isinstance(text, str):
        raise BadNameError("the subject's name is not text", "Give the name first, as a string, and then the scan.")
    name = text.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise BadNameError(f"the subject's name has {len(name):,} characters", f"Use 1 to {MAX_NAME_LENGTH}.")
    if any(unicodedata.category(c) in _CONTROL_CATEGORIES for c in re.sub("|".join(_NEEDED_CONTROLS), "", name)):
        raise _holds_invisible(name)
    return _normalised(name)


def visible(name: str) -> str:
    """What a reader sees of a name. Two names are one person's if this is the same and not empty."""
    return _normalised(re.sub(INVISIBLE, lambda found: " " if found[0] in _BLANK_SYMBOLS else "", name))


def without(names: Iterable[str], erased: str) -> tuple[str, ...]:
    """`names`, less every spelling of one."""
    seen = visible(erased)
    return tuple(name for name in names if visible(str(name)) != seen)


class Spellings:
    """Leads from a name as it was typed to that person's name as it is stored."""

    def __init__(self, stored: Iterable[str] = ()) -> None:
        self._alike: defaultdict[str, set[str]] = defaultdict(set)
        for name in stored:
            self._alike[visible(name)].add(name)

    def find(self, name: str) -> str | None:
        """The stored spelling, or None if there is no such person. Raises BadNameError if it could be several."""
        seen = visible(name)
        alike = self._alike[seen]
        if name in alike:
            return name
        if not seen:
            return None
        if len(alike) > 1:
            cause = f"the name {escaped(name)} could be {' or '.join(map(escaped, sorted(alike)))}"
            raise BadNameError(cause, "Give one of them exactly, with its invisible characters.")
        return next(iter(alike), None)

    def find_or_add(self, name: str) -> str:
        """The spelling to enrol under. Raises BadNameError if it is new and would be blank or have a false space."""
        if stored := self.find(name):
            return stored
        if not visible(name):
            raise BadNameError(f"the name {escaped(name)} is blank", "Give a name that can be seen.")
        if any(filler in name for filler in _HANGUL_FILLERS):
            raise _holds_invisible(name)
        self._alike[visible(name)].add(name)
        return name

    def printable(self, name: str) -> str:
        """A stored name, `escaped` if it is blank or looks just like another."""
        seen = visible(name)
        return escaped(name) if name != seen and (not seen or len(self._alike[seen]) > 1) else name


def escaped(name: str) -> str:
    """A name in quotes, with its invisible characters written as Python and Bash write them."""
    return re.sub(INVISIBLE, lambda found: ascii(found[0])[1:-1], repr(name))


def as_verdict(name: str) -> str:
    """A name to print where `stranger` or `undecided` might have stood, so that it is not taken for them."""
    seen = visible(name)
    return f"enrolled as {escaped(name)}" if not seen or re.match(_LIKE_A_REJECTION, seen) else name


def _normalised(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _holds_invisible(name: str) -> BadNameError:
    return BadNameError(f"the name {escaped(name)} holds a control or invisible character", "Type it again without.")
