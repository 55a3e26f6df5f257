import itertools
import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor

from gallery import toy

from nasion.gallery import ConflictError, Gallery

# Forked children inherit the toy method, and start in milliseconds.
processes = multiprocessing.get_context("fork")


def enrol_each(path, persons, acknowledgements):
    gallery = Gallery(path)
    for person in persons:
        gallery.enrol(f"p{person}", toy.scan(person), toy.scan(person, 1))
        acknowledgements.put(f"p{person}")


def drained(queue):
    return [queue.get() for _ in iter(queue.empty, True)]


def run_together(target, arguments):
    children = [processes.Process(target=target, args=some) for some in arguments]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def test_kills_at_random_moments_lose_nothing_acknowledged(path):
    rng, acknowledged = random.Random(0), set()
    for start in range(0, 30_000, 1000):
        queue = processes.SimpleQueue()
        child = processes.Process(target=enrol_each, args=(path, itertools.count(start), queue))
        child.start()
        if start >= 10_000:  # The first ten kills may come while the file is being made.
            acknowledged.add(queue.get())
        time.sleep(rng.uniform(0, 0.03))
        child.kill()
        child.join()
        acknowledged.update(drained(queue))
        gallery = Gallery(path)  # This runs SQLite's integrity check.
        held = gallery.subjects() if gallery.exists() else []
        assert acknowledged <= {one.subject for one in held}
        assert all(one.n_scans == 2 for one in held)
    assert all(gallery.verify(name, toy.scan(int(name[1:]), 2)) for name in acknowledged)


def test_eight_writers_make_one_gallery_between_them(path):
    queue = processes.SimpleQueue()
    assert run_together(enrol_each, [(path, range(first, 64, 8), queue) for first in range(8)]) == [0] * 8
    assert [one.subject for one in Gallery(path).subjects()] == sorted(drained(queue))
    assert len(Gallery(path).scans()) == 128


def test_of_writers_racing_to_enrol_one_person_under_different_names_one_wins(path):
    barrier = processes.Barrier(8)

    def claim(take):
        barrier.wait()
        try:
            Gallery(path).enrol(f"name {take}", toy.scan(0, take))
        except ConflictError:
            raise SystemExit(3) from None

    assert sorted(run_together(claim, zip(range(8)))) == [0] + [3] * 7
    assert len(Gallery(path).subjects()) == 1


def test_threads_share_a_gallery_while_it_changes_and_is_backed_up(people, path):
    def visit(person):
        people.enrol(f"p{person}", toy.scan(person))
        assert people.identify(toy.scan(person, 1)).subject == f"p{person}"
        people.backup(path.with_name(f"{person}.db"))
        people.remove(f"p{person}")
        assert not people.identify(toy.scan(person, 1))
        assert people.verify(f"p{person % 10}", toy.scan(person % 10, 1))
        assert Gallery(path.with_name(f"{person}.db")).verify(f"p{person}", toy.scan(person, 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(visit, range(10, 34)))
    assert len(people.subjects()) == 10
