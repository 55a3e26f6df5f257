"""The errors that nasion raises for bad input. Each says where, what is wrong and what to do."""


class NasionError(Exception):
    """Something that the user can put right.

    Parameters
    ----------
    cause : what is wrong, as a lower-case clause with no full stop
    remedy : what to do about it, as a sentence
    source : the file or object at fault, if there is one
    """

    def __init__(self, cause: str, remedy: str, source: object = "") -> None:
        super().__init__(cause, remedy, str(source))
        self.cause, self.remedy, self.source = cause, remedy, str(source)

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
