"""The errors that nasion raises for bad input. Each says where, what is wrong and what to do."""

from collections.abc import Mapping
from typing import Self


class NasionError(Exception):
    """Something that the user can put right.

    Parameters
    ----------
    cause : what is wrong, as a lower-case clause with no full stop
    remedy : what to do about it, as a sentence
    source : the file or object at fault, if there is one
    code : the kind of fault, for programs, or "" if it has no name. The words may change, and a code does not.
    """

    def __init__(self, cause: str, remedy: str, source: object = "", code: str = "") -> None:
        super().__init__(cause, remedy, str(source), code)
        self.cause, self.remedy, self.source, self.code = cause, remedy, str(source), code

    def reworded(self, remedies: Mapping[str, str]) -> Self:
        """This error with the remedy for its code, for an interface that lacks the options that its own names."""
        return type(self)(self.cause, remedies.get(self.code, self.remedy), self.source, self.code)

    def __str__(self) -> str:
        where = f"{self.source}: " if self.source else ""
        return f"{where}{self.cause}. {self.remedy}"


class ScanError(NasionError):
    """A scan cannot be read or used."""


class NoFaceError(ScanError):
    """A scan was read, but holds no face or too little of one."""


class DatasetError(NasionError):
    """A dataset, protocol or score file cannot be used."""


class ModelError(NasionError):
    """A model or method cannot be loaded, trained or used as asked."""


class GalleryError(NasionError):
    """A gallery cannot be opened, or cannot do what was asked."""
