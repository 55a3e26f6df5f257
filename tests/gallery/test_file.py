import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from gallery import toy

from nasion.errors import GalleryError
from nasion.gallery import BusyError, Gallery, NotEnrolledError
from nasion.gallery.enrolment import each_applicant
from nasion.gallery.tables import FORMAT
from nasion.model import Model


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def connect_with(monkeypatch, pragma):
    connect = sqlite3.connect

    def restricted(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute(f"PRAGMA {pragma}")
        return db

    monkeypatch.setattr(sqlite3, "connect", restricted)


def test_a_mistyped_path_creates_no_file(path):
    gallery, scan = Gallery(path), toy.scan(0)
    for call in (
        gallery.subjects,
        lambda: gallery.reencode(method="regions"),
        lambda: gallery.identify(scan),
        lambda: gallery.verify("ada", scan),
        lambda: gallery.remove("ada"),
        lambda: gallery.calibrate([]),
        lambda: gallery.backup(path.with_name("copy.db")),
    ):
        with pytest.raises(GalleryError, match="no gallery here"):
            call()
    assert not any(path.parent.iterdir())


@pytest.mark.parametrize("name", ["a b?mode=ro#c%20.db", "café.db", ":memory:"])
def test_any_file_name_is_a_file_name(path, monkeypatch, name):
    monkeypatch.chdir(path.parent)
    Gallery(name).enrol("ada", toy.scan(0))
    assert [file.name for file in path.parent.iterdir()] == [name]
    assert Gallery(name).identify(toy.scan(0, 1))


def test_a_missing_folder_is_named(path):
    with pytest.raises(GalleryError, match="its folder exists"):
        Gallery(path / "people.db").enrol("ada", toy.scan(0))


@pytest.mark.parametrize("begins_empty", [False, True])
def test_the_gallery_its_journal_and_its_backup_are_private(path, monkeypatch, begins_empty):
    modes = {}
    monkeypatch.setattr(
        "nasion.gallery.reencoding.logger.warning",
        lambda message: modes.update({file.name: file.stat().st_mode & 0o777 for file in path.parent.iterdir()}),
    )
    umask = os.umask(0)
    try:
        if begins_empty:
            path.touch()
        gallery = Gallery(path)
        gallery.enrol("wall", toy.scan(0))
        gallery.backup(path.with_name("copy.db"))
        gallery.reencode(method="regions")  # It warns about this subject in the middle of its transaction.
    finally:
        os.umask(umask)
    assert modes == {"people.db": 0o600, "people.db-journal": 0o600, "copy.db": 0o600}


def overwrite(path, start, data):
    old = path.read_bytes()
    path.write_bytes(old[:start] + data + old[start + len(data) :])


def another_database(path):
    path.unlink()
    execute(path, "CREATE TABLE notes (text)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("ply\nformat ascii 1.0\n"), "not a nasion gallery"),
        (lambda path: path.write_text("x"), "not a nasion gallery"),
        (another_database, "not a nasion gallery"),
        (lambda path: execute(path, f"PRAGMA user_version = {FORMAT + 1}"), "newer nasion"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (lambda path: overwrite(path, path.stat().st_size // 2, b"\xa5" * 9000), "damaged"),
        (lambda path: overwrite(path, path.read_bytes().index(b"fingerprint"), b"F"), "damaged"),
        (lambda path: overwrite(path, path.read_bytes().index(toy.model().encode(toy.scan(4))), b"1234"), "damaged"),
        (lambda path: execute(path, "DROP TABLE faces"), "damaged"),
    ],
)
def test_other_files_and_damaged_ones_are_refused_untouched(people, path, spoil, cause):
    spoil(path)
    before = path.read_bytes()
    for call in lambda gallery: gallery.identify(toy.scan(0)), lambda gallery: gallery.enrol("new", toy.scan(20)):
        with pytest.raises(GalleryError, match=cause):
            call(Gallery(path))
    assert path.read_bytes() == before


def test_a_folder_is_not_a_gallery(tmp_path):
    with pytest.raises(GalleryError, match="not a nasion gallery"):
        Gallery(tmp_path)


def test_a_read_only_gallery_is_searched_from_memory(people, path, monkeypatch, indexed):
    connect_with(monkeypatch, "query_only = ON")
    assert people.identify(toy.scan(1, 1)) and people.verify("p9", toy.scan(9, 1))
    assert indexed == [4, 4, 2]
    with pytest.raises(GalleryError, match="read-only"):
        people.remove("p1")


def test_a_read_only_gallery_follows_a_new_model_in_memory_and_sees_changes(people, path, monkeypatch, caplog):
    newer = toy.model(-1)
    with monkeypatch.context() as reader:
        reader.setattr(Model, "shipped", lambda *names: newer)
        toy.make_read_only(reader)
        gallery, before = Gallery(path), path.read_bytes()
        assert gallery.identify(toy.scan(1, 1)).subject == "p1" and gallery.verify("p9", toy.scan(9, 1))
        with pytest.raises(GalleryError, match="read-only"):
            gallery.enrol("new", toy.scan(20))
        assert gallery.identify(toy.scan(2, 1)).subject == "p2"
        assert path.read_bytes() == before and caplog.text.count("in memory") == 1

        with monkeypatch.context() as writer:
            writer.setattr(sqlite3, "connect", sqlite3.dbapi2.connect)
            people.remove("p1")
        assert gallery.identify(toy.scan(1, 1)).subject is None

        reader.setattr(sqlite3, "connect", sqlite3.dbapi2.connect)
        gallery.enrol("new", toy.scan(20))
        assert gallery.identify(toy.scan(20, 1)).subject == "new"


def test_a_full_disk_loses_nothing(people, path, monkeypatch):
    connect_with(monkeypatch, f"max_page_count = {path.stat().st_size // 4096 + 2}")
    with pytest.raises(GalleryError, match="disk is full"):
        people.enrol("new", *(toy.scan(20, take) for take in range(5)))
    assert len(Gallery(path).scans()) == 10
    assert people.identify(toy.scan(9, 1)).subject == "p9"


def test_a_gallery_that_stays_locked_is_reported_as_busy(people, path, monkeypatch):
    connect_with(monkeypatch, "busy_timeout = 1")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with pytest.raises(BusyError):
            people.remove("p1")


def test_removal_leaves_no_trace_however_the_file_has_been_shuffled(path, monkeypatch):
    # With this many people in this order, SQLite's `secure_delete` alone leaves some of their names behind.
    monkeypatch.setattr(toy.Toy, "block_size", 128)
    rng, gallery = np.random.default_rng(10), Gallery(path)
    names = [rng.bytes(rng.integers(8, 100)).hex() for _ in range(120)]
    entries = [(name, toy.scan(person, source=f"{name}.ply")) for person, name in enumerate(names)]
    gallery.enrol_all(entries)
    for person in rng.permutation(len(names))[:70]:
        gallery.identify(toy.scan(0))
        [stored] = each_applicant(gallery.model, [entries[person]])
        traces = [stored.subject.encode()[:16], stored.template.tobytes()[:16], stored.digest]
        before = path.read_bytes()
        assert all(trace in before for trace in traces)
        assert before[before.index(traces[1]) // 4096 * 4096] == 0, "the template is not on an overflow page"
        gallery.remove(stored.subject)
        after = path.read_bytes()
        assert not any(trace in after for trace in traces)
    assert list(path.parent.iterdir()) == [path]
    assert execute(path, "SELECT count(*) FROM faces") == [(50,)]
    assert execute(path, "PRAGMA freelist_count") == [(0,)]


def test_one_scan_can_be_removed_and_its_id_is_not_used_again(people):
    [second] = people.enrol("p0", toy.scan(0, 1))
    with pytest.raises(NotEnrolledError):
        people.remove("p1", scan_id=second.scan_id)
    assert [scan.scan for scan in people.remove("p0", scan_id=second.scan_id)] == ["0-1.ply"]
    assert people.verify("p0", toy.scan(0)).score == pytest.approx(1)
    assert people.enrol("p0", toy.scan(0, 1))[0].scan_id > second.scan_id


def test_a_backup_is_a_whole_gallery_and_overwrites_nothing(people, path):
    copy = path.with_name("copy.db")
    people.backup(copy)
    people.remove("p4")
    for target in copy, path:
        with pytest.raises(GalleryError, match="already exists"):
            people.backup(target)
    assert Gallery(copy).identify(toy.scan(4, 1)).subject == "p4"
    assert set(path.parent.iterdir()) == {path, copy}


def test_a_gallery_damaged_while_open_is_not_backed_up(people, path):
    overwrite(path, path.stat().st_size // 2, b"\xa5" * 9000)
    with pytest.raises(GalleryError, match="damaged"):
        people.backup(path.with_name("copy.db"))
    assert list(path.parent.iterdir()) == [path]
