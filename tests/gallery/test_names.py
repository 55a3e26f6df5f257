import pytest
from gallery import toy

from nasion.gallery import BadNameError, ConflictError, Gallery, NotEnrolledError, Subject

INVISIBLES = "\u200c\u200d\u034f\ufe0f\u180b\u17b4\u3164\uffa0\u115f\U000e0100"
SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
WALES = "\U0001f3f4\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"


@pytest.mark.parametrize("invisible", INVISIBLES, ids=ascii)
def test_an_invisible_character_does_not_make_a_new_person(path, invisible):
    gallery = Gallery(path)
    gallery.enrol("Zoë Li", toy.scan(0))
    for take, typed in enumerate([f"Zoë Li{invisible}", f"Zoe{invisible}\u0308 Li", f"{invisible} Zoë {invisible} Li"]):
        assert gallery.enrol(typed, toy.scan(0, take + 1))[0].subject == "Zoë Li"
        assert gallery.verify(typed, toy.scan(0, 9))
        with pytest.raises(ConflictError, match="unlike the other scans"):
            gallery.enrol(typed, toy.scan(1))
    assert gallery.subjects() == [Subject("Zoë Li", 4, 0)]
    assert len(gallery.remove(f"Zoë Li{invisible}")) == 4


@pytest.mark.parametrize("batch_size", [1, 256])
def test_spellings_in_one_batch_are_one_person(path, monkeypatch, batch_size):
    monkeypatch.setattr("nasion.gallery.gallery._BATCH_SIZE", batch_size)
    gallery = Gallery(path)
    gallery.enrol_all((name, toy.scan(0, take)) for take, name in enumerate(["a\u200c b", "a b", "a\u2800b"]))
    assert gallery.subjects() == [Subject("a\u200c b", 3, 0)]


def test_a_spelling_that_another_writer_has_just_enrolled_is_followed(people, path, monkeypatch):
    def surface_after_another_writer(scan, face):
        monkeypatch.setattr("nasion.gallery.enrolment.measured_surface", lambda scan, face: scan)
        Gallery(path).enrol("ada", toy.scan(20))
        return scan

    monkeypatch.setattr("nasion.gallery.enrolment.measured_surface", surface_after_another_writer)
    assert people.enrol("ada\ufe0f", toy.scan(20, 1))[0].subject == "ada"


@pytest.mark.parametrize("name", [*INVISIBLES, "\u2800", "\u3164 \ufe0f", "Ada\u3164Li", "a\U000e0067"], ids=ascii)
def test_a_blank_name_or_a_false_space_is_refused_before_any_scan_is_read(path, name):
    with pytest.raises(BadNameError, match=r"is blank|invisible character"):
        Gallery(path).enrol(name, "missing.ply", force=True)
    assert not path.exists()


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("علی\u200cپور", "علیپور"),
        ("ශ්\u200dරී", "ශ්රී"),
        ("ᠨᠠᠷ\u180eᠠ", "ᠨᠠᠷᠠ"),
        ("葛\U000e0100城", "葛城"),
        ("👩\u200d🔬", "👩🔬"),
        ("❤\ufe0f", "❤"),
    ],
)
def test_a_name_keeps_the_joiners_that_it_needs_and_is_found_without_them(people, name, plain):
    people.enrol(name, toy.scan(20))
    assert people.identify(toy.scan(20, 1)).subject == name
    assert people.verify(plain, toy.scan(20, 1)) and people.face(plain)
    assert [scan.subject for scan in people.scans(plain) + people.remove(plain)] == [name, name]


def test_a_name_that_normalising_makes_longer_than_the_limit_stays_reachable(people):
    typed = "\u0958" * 200
    assert len(people.enrol(typed, toy.scan(20))[0].subject) == 400
    assert people.verify(typed, toy.scan(20, 1)) and people.remove(typed)


def test_names_that_look_different_are_different_people(path):
    names = ["ada", "Ada", "a da", "adá", "👍", "👍🏽", "\U0001f3f4", SCOTLAND, WALES]
    gallery = Gallery(path)
    gallery.enrol_all((name, toy.scan(person)) for person, name in enumerate(names))
    assert [scan.subject for scan in gallery.scans()] == names


def test_people_stored_under_blank_or_lookalike_names_stay_apart_and_can_be_removed(people, path, caplog):
    names = ["p0", "p0\u200c", "p0\ufe0f", "\u3164", "\uffa0", "a\u3164b"]
    toy.rename(path, {f"p{person}": name for person, name in enumerate(names)})
    for person, name in enumerate(names):
        assert people.identify(toy.scan(person, 1)).subject == name
        assert people.enrol(name, toy.scan(person, 1))[0].subject == name
        assert people.verify(name, toy.scan(person, 2))
    with pytest.raises(NotEnrolledError):
        people.remove("\u2800")
    for name in names:
        assert [scan.subject for scan in people.remove(name)] == [name, name]
    assert len(people.subjects()) == 4 and "looks the same is still enrolled" in caplog.text


def test_a_name_that_could_be_two_stored_people_is_not_guessed(people, path):
    toy.rename(path, {"p0": "ada\u200c", "p1": "ada\u034f"})
    for call in people.remove, lambda name: people.enrol(name, toy.scan(0, 1)):
        with pytest.raises(BadNameError, match=r"could be 'ada\\u034f' or 'ada\\u200c'"):
            call("ada")
    assert len(people.scans()) == 10
