"""Exporting a dataset: each scan that is not done yet goes through one of `outputs`, on all cores."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import nasion
from nasion.datasets import Dataset, DatasetLike, Entry, open_dataset
from nasion.datasets.cache import scan_digest
from nasion.datasets.dataset import listed
from nasion.datasets.remedies import REMEDIES
from nasion.errors import DatasetError, NasionError, NoFaceError, ScanError
from nasion.exporting import images, outputs, tables
from nasion.exporting.augmentation import VARIATIONS
from nasion.exporting.folder import ExportFolder, Record, stems_of
from nasion.face import Face
from nasion.methods import MethodName
from nasion.methods.batches import each_encoded
from nasion.model import Model, ModelLike, choose_model
from nasion.preparation import REVISIONS, check_preparation, prepare
from nasion.readers import as_scan
from nasion.runtime import parallel
from nasion.scan import Scan
from nasion.training import training_entries

Kind = Literal["images", "mesh", "aligned", "embeddings"]
MAX_COPIES = 100

# The options that each kind takes, by their names on the command line.
_OPTIONS = {
    "images": ("size", "augment", "vary", "prepare"),
    "mesh": ("at-rest",),
    "aligned": (),
    "embeddings": ("method", "model", "prepare"),
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Export:
    """What `export` did.

    Attributes
    ----------
    manifest : the table of outputs
    n_outputs : its rows
    n_reused : how many scans an earlier run had done already
    failures : why each scan or augmented copy has no output
    """

    manifest: Path
    n_outputs: int
    n_reused: int
    failures: tuple[ScanError, ...]


@dataclass(frozen=True)
class _Plan:
    """What to make of every scan: all that a worker needs to be sent."""

    kind: Kind
    preparation: str
    cropped: bool
    size: int
    augment: int
    vary: tuple[str, ...]
    seed: int
    at_rest: bool


class _Job(NamedTuple):
    entry: Entry
    stem: str
    key: str
    n_copies: int


def export(
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    kind: Kind = "images",
    *,
    size: int | None = None,
    augment: int = 0,
    vary: Collection[str] = (),
    seed: int = 0,
    at_rest: bool = False,
    method: MethodName | None = None,
    model: ModelLike | None = None,
    preparation: str | None = None,
) -> Export:
    """Write every scan of a dataset to the folder `out`, with `manifest.csv` and `failures.csv`.

    The same call again goes on where it stopped, and does only the scans that are new or have changed.

    Parameters
    ----------
    kind : "images" of `face_images`, a "mesh" of `face_mesh`, the whole scan "aligned", or "embeddings"
    size : for images, the pixels along one side; 128 unless given
    augment : for images, how many simulated copies to add of each scan that `train` would learn from
    vary : what differs in those copies: any of "pose", "sensor" and "occlusion", and by default all
    seed : the same seed gives the same copies
    at_rest : for meshes, take the expression out
    method, model : for embeddings, which model to use; by default the shipped `regions`
    preparation : for images and embeddings, "default" or "paper"

    Raises
    ------
    NasionError
        If an option does not fit the kind, `out` holds something else, or no scan at all can be used.
    """
    vary = [vary] if isinstance(vary, str) else vary
    given = {"size": size, "augment": augment, "vary": vary, "at-rest": at_rest, "method": method, "model": model}
    _check_options(kind, given | {"prepare": preparation})
    chosen = choose_model(method, model, preparation) if kind == "embeddings" else None
    preparation = chosen.preparation if chosen else preparation or "default"
    check_preparation(preparation)
    dataset = open_dataset(dataset, unlabelled=True)
    varied = tuple(name for name in VARIATIONS if name in (vary or VARIATIONS))
    plan = _Plan(kind, preparation, dataset.cropped, int(size or images.SIZE), augment, varied, seed, at_rest)

    with _open_folder(Path(out), dataset, plan, chosen) as folder:
        jobs = _jobs(dataset, plan)
        waiting = [job for job in jobs if folder.finished_key(job.stem) != job.key]
        errors = _carry_out(waiting, plan, chosen, folder)
        done = [job for job in jobs if job.stem not in errors]
        failures = [failure for job in jobs for failure in _failures(job, errors, folder)]
        tables.write_failures(folder.path, failures)
        if not done:  # An option was probably forgotten, which must not cost an earlier run's work.
            first = failures[0][2]
            raise ScanError(f"no scan could be used; for this one, {first.cause}", first.remedy, first.source)
        folder.keep_only([job.stem for job in done])
    n_outputs = _describe(folder, done, chosen)
    errors_met = tuple(error for _, _, error in failures)
    return Export(folder.path / tables.MANIFEST, n_outputs, len(jobs) - len(waiting), errors_met)


def _check_options(kind: str, given: dict[str, Any]) -> None:
    if kind not in _OPTIONS:
        raise NasionError(f"there is no export called {kind!r}", f"Use one of {listed(get_args(Kind))}.")
    for name in (name for name, value in given.items() if value and name not in _OPTIONS[kind]):
        kinds = " or ".join(other for other, names in _OPTIONS.items() if name in names)
        raise NasionError(f"--{name} does not apply to {kind}", f"Leave it out, or use --as {kinds}.")
    if given["size"] is not None:
        images.check_size(given["size"])
    if not 0 <= given["augment"] <= MAX_COPIES:
        raise NasionError(f"{given['augment']} augmented copies were asked for", f"Ask for 0 to {MAX_COPIES}.")
    if unknown := set(given["vary"]) - set(VARIATIONS):
        raise NasionError(f"{min(unknown)!r} cannot be varied", f"Choose among {listed(VARIATIONS)}.")
    if given["vary"] and not given["augment"]:
        raise NasionError("there are no copies to vary", "Add --augment N.")


def _open_folder(out: Path, dataset: Dataset, plan: _Plan, model: Model | None) -> ExportFolder:
    root = dataset.root.resolve()
    if dataset.kind != "manifest" and out.resolve().is_relative_to(root):
        raise DatasetError("the export would become a part of its dataset", "Give --out a folder outside it.", out)
    settings = {"dataset": str(root), **asdict(plan), "model": model and model.fingerprint}
    return ExportFolder(out, settings | {"nasion": nasion.__version__, "revision": REVISIONS[plan.preparation]})


def _jobs(dataset: Dataset, plan: _Plan) -> list[_Job]:
    entries = dataset.entries
    stems = stems_of([entry.id for entry in entries], plan.kind)
    digests = parallel.all_of(scan_digest, [entry.file for entry in entries], label="Checking scans")
    training = {entry.id for entry in training_entries(dataset)}
    copies = [plan.augment * (entry.id in training) for entry in entries]
    keys = [hashlib.sha256(f"{digest} {n}".encode()).hexdigest() for digest, n in zip(digests, copies, strict=True)]
    return list(map(_Job, entries, stems, keys, copies))


def _carry_out(jobs: Sequence[_Job], plan: _Plan, model: Model | None, folder: ExportFolder) -> dict[str, ScanError]:
    """Write each job's outputs as they come, and return the errors by stem."""
    errors = {}
    for job, result in zip(jobs, _results(jobs, plan, model), strict=True):
        if isinstance(result, ScanError):
            errors[job.stem] = result.reworded(REMEDIES)
            _log.warning("Left out %s", errors[job.stem])
            continue
        template, made = result
        sizes = {name: len(content) for name, content in made.files.items()}
        failures = [(copy, error.args) for copy, error in made.failures.items()]
        folder.add(Record(job.stem, job.key, made.rows, sizes, failures, template), made.files)
    return errors


def _results(
    jobs: Sequence[_Job], plan: _Plan, model: Model | None
) -> Iterator[tuple[str, outputs.Outputs] | ScanError]:
    """Each job's template as text, if there is a model, and its outputs."""
    if model is None:
        for made in parallel.each(partial(_make, plan), jobs, label="Exporting"):
            yield made if isinstance(made, ScanError) else ("", made)
    else:
        for result in each_encoded(model.method, partial(_to_encode, plan), jobs, label="Exporting"):
            yield result if isinstance(result, ScanError) else (tables.as_text(result[0]), result[1])


def _prepared(plan: _Plan, job: _Job) -> tuple[Scan, Face]:
    scan = as_scan(job.entry.file)
    return scan, prepare(scan, preparation=plan.preparation, cropped=plan.cropped)


def _make(plan: _Plan, job: _Job) -> outputs.Outputs:
    scan, face = _prepared(plan, job)
    if plan.kind == "images":
        return outputs.images(face, job.stem, size=plan.size, n_copies=job.n_copies, vary=plan.vary, seed=plan.seed)
    if plan.kind == "mesh":
        return outputs.mesh(face, job.stem, at_rest=plan.at_rest)
    return outputs.aligned(scan, face, job.stem, mirrored=job.entry.file.options.mirrored)


def _to_encode(plan: _Plan, job: _Job) -> tuple[Face, outputs.Outputs]:
    _, face = _prepared(plan, job)
    return face, outputs.Outputs([{"path": tables.EMBEDDINGS, **outputs.quality_cells(face)}])


def _failures(job: _Job, errors: dict[str, ScanError], folder: ExportFolder) -> list[tuple[Entry, int, ScanError]]:
    if job.stem in errors:
        return [(job.entry, 0, errors[job.stem])]
    return [(job.entry, copy, NoFaceError(*args)) for copy, args in folder.records[job.stem].failures]


def _describe(folder: ExportFolder, done: Sequence[_Job], model: Model | None) -> int:
    """Write what describes the whole export, and count its outputs."""
    rows = [(job.entry, cells) for job in done for cells in folder.records[job.stem].rows]
    if model:
        templates = [folder.records[job.stem].template for job in done]
        tables.write_embeddings(folder.path, model.method, [job.entry for job in done], templates)
        rows = [(entry, {"row": str(number), **cells}) for number, (entry, cells) in enumerate(rows)]
    tables.write_manifest(folder.path, rows)
    return len(rows)
