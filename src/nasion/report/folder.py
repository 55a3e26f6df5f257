"""An output folder that holds one run's files, and loses none of the user's."""

import json
import logging
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from nasion.datasets.cache import content_digest
from nasion.errors import NasionError
from nasion.runtime.archive import write_privately

# Lists each file that nasion wrote in the folder, with the kind of run that wrote it and the digest of its bytes.
LEDGER = ".nasion-files.json"

_log = logging.getLogger(__name__)


@contextmanager
def new_run(folder: Path, kind: str, *, inputs: Collection[Path] = ()) -> Iterator[Path]:
    """An empty folder to write in. Once all is written, its files replace those of the last run of this `kind`.

    Only files that nasion wrote, that are unchanged and that are not among `inputs` are ever removed or replaced.
    Any other file that is in the way is renamed.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".nasion-") as draft:
            yield Path(draft)
            _publish(Path(draft), folder, kind, {file.resolve() for file in inputs})
    except OSError as error:
        remedy = "Check that it is a folder, may be written to and has room."
        raise NasionError(f"the results cannot be written here ({error.strerror})", remedy, folder) from None


def _publish(draft: Path, folder: Path, kind: str, inputs: set[Path]) -> None:
    ours = {name: stamp for name, stamp in _unchanged(folder).items() if (folder / name).resolve() not in inputs}
    files = sorted(file for file in draft.rglob("*") if file.is_file())
    new = {file.relative_to(draft).as_posix(): [kind, content_digest(file)] for file in files}
    for name in [name for name, (earlier, _) in ours.items() if earlier == kind or name in new]:
        (folder / name).unlink()
        del ours[name]
    write_privately(folder / LEDGER, json.dumps(ours | new, indent=1).encode())
    for name, (_, digest) in new.items():
        target = folder / name
        if target.exists() and content_digest(target) != digest:
            _set_aside(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft / name, target)


def _unchanged(folder: Path) -> dict[str, list[str]]:
    """The ledger's files that are inside the folder and still as they were written."""
    try:
        return {
            name: [kind, digest]
            for name, (kind, digest) in json.loads((folder / LEDGER).read_bytes()).items()
            if not Path(name).anchor and ".." not in Path(name).parts
            if digest and content_digest(folder / name) == digest
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _set_aside(file: Path) -> None:
    names = (file.with_stem(f"{file.stem}.kept{number}") for number in count(1))
    kept = file.rename(next(name for name in names if not name.exists()))
    _log.warning("%s was in the way and may be your own work, so it is now %s.", file, kept.name)
