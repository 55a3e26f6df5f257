import sqlite3
from contextlib import closing

import numpy as np
import pytest
from gallery import toy

from nasion.errors import NasionError
from nasion.gallery import Comparison, Gallery, NotEnrolledError, compare
from nasion.gallery.search import Search, _Block


def test_the_enrolled_are_named_and_a_stranger_is_not(people):
    assert [people.identify(toy.scan(person, 1)).subject for person in range(10)] == [f"p{n}" for n in range(10)]
    stranger = people.identify(toy.scan(99))
    assert stranger.subject is None
    assert stranger.score == stranger.candidates[0].score < stranger.threshold


@pytest.mark.parametrize(
    ("person", "source", "verdict", "subject"),
    [
        (3, "good", "named", "p3"),
        (3, "coarse", "named", "p3"),
        (99, "good", "stranger", None),
        (99, "crowd", "stranger", None),
        (99, "coarse", "undecided", None),
    ],
)
def test_only_a_good_scan_is_called_a_stranger(people, person, source, verdict, subject):
    result = people.identify(toy.scan(person, 1, source=source))
    assert (result.verdict, result.subject, bool(result)) == (verdict, subject, verdict == "named")


def test_tied_candidates_come_in_one_order_however_many_are_asked_for():
    method = toy.Toy()
    block = _Block(0, list("bcad"), method.index(np.array([[1.0], [1], [1], [0]]), np.arange(4)))
    for top in range(1, 5):
        [found] = Search(method, [block]).best(np.ones((1, 1)), top)
        assert [candidate.subject for candidate in found] == list("abcd")[:top]


def test_candidates_across_blocks_agree_with_comparing_every_pair(people):
    probe = toy.scan(99)
    scores = {f"p{person}": compare(toy.scan(person), probe).score for person in range(10)}
    ranked = sorted(scores, key=scores.get, reverse=True)
    assert [candidate.subject for candidate in people.identify(probe, top=6).candidates] == ranked[:6]
    for candidate in people.identify(probe, top=50).candidates:
        assert candidate.score == pytest.approx(scores[candidate.subject], abs=1e-6)
        assert people.verify(candidate.subject, probe).score == pytest.approx(candidate.score, abs=1e-6)


def test_a_result_is_true_only_for_a_match(people):
    assert people.verify("p3", toy.scan(3, 1)) and people.identify(toy.scan(3, 1))
    assert not people.verify("p3", toy.scan(4, 1)) and not people.identify(toy.scan(99))
    assert Comparison(0.5, 0.5).match
    assert not Comparison(float("nan"), 0.5).match


def test_thresholds_follow_the_rate_and_the_size_of_the_gallery(people):
    probe = toy.scan(0, 1)
    assert people.verify("p0", probe).threshold == people.identify(probe).threshold == pytest.approx(0.27)
    assert people.verify("p0", probe, fmr=0.01).threshold == compare(probe, probe, fmr=0.01).threshold == 0.2
    assert people.identify(probe, fpir=0.001).threshold == pytest.approx(0.33)
    people.enrol_all((f"p{person}", toy.scan(person)) for person in range(10, 100))
    assert people.identify(probe).threshold == pytest.approx(0.33)


@pytest.mark.parametrize("option", [{"fpir": 0}, {"fpir": 1}, {"fmr": 5}, {"fpir": float("nan")}, {"top": 0}])
def test_impossible_options_are_refused(people, option):
    with pytest.raises(NasionError):
        people.identify(toy.scan(0, 1), **option)


def test_decisions_carry_advice_and_say_when_there_were_several_faces(people):
    probe = toy.scan(0, 1, source="coarse crowd.ply")
    advice = ("2 faces in view, the nearest was used", "too coarse")
    assert people.identify(probe).advice == people.verify("p0", probe).advice == advice
    assert compare(toy.scan(0), probe).advice == tuple(f"coarse crowd.ply: {line}" for line in advice)


def test_verifying_someone_unknown_is_an_error_and_not_a_verdict(people):
    with pytest.raises(NotEnrolledError, match="nobody called 'P0'"):
        people.verify("P0", toy.scan(0, 1))


def test_an_emptied_gallery_calls_everyone_a_stranger(path):
    gallery = Gallery(path)
    gallery.enrol("ada", toy.scan(0))
    gallery.remove("ada")
    result = gallery.identify(toy.scan(0, source="coarse"))
    assert (result.verdict, result.subject, result.score, result.candidates) == ("stranger", None, None, ())


def test_a_change_rebuilds_its_own_block_once_for_every_process(people, path, indexed):
    people.identify(toy.scan(0, 1))
    assert indexed == [4, 4, 2]
    people.enrol("p5", toy.scan(5, 1))
    for gallery in Gallery(path), people, Gallery(path):
        assert gallery.identify(toy.scan(5, 2)).subject == "p5"
    assert indexed == [4, 4, 2, 5]


def test_a_method_without_blocks_is_refitted_once_for_a_batch(path, indexed, monkeypatch):
    monkeypatch.setattr(toy.Toy, "block_size", None)
    gallery = Gallery(path)
    gallery.enrol_all((f"p{person}", toy.scan(person)) for person in range(10))
    assert gallery.verify("p9", toy.scan(9, 1)) and gallery.identify(toy.scan(2, 1))
    assert indexed == [10]


def test_a_query_does_not_wait_for_a_writer(people, path):
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert people.identify(toy.scan(1, 1)).subject == "p1"


def test_an_open_gallery_sees_what_others_change(people, path):
    assert people.identify(toy.scan(1, 1)) and not people.identify(toy.scan(20, 1))
    other = Gallery(path)
    other.remove("p1")
    other.enrol("new", toy.scan(20))
    assert not people.identify(toy.scan(1, 1))
    assert people.identify(toy.scan(20, 1)).subject == "new"


def test_an_open_gallery_follows_its_path_when_the_file_is_replaced(people, path):
    people.identify(toy.scan(0, 1))
    path.unlink()
    Gallery(path).enrol("new", toy.scan(20))
    assert [candidate.subject for candidate in people.identify(toy.scan(0, 1)).candidates] == ["new"]
