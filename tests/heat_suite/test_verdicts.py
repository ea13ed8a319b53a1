"""The run of Heat's tests fails for a test that passed before, and for no other."""

from tests.heat_suite import verdicts

KNOWN = {"a": "passes", "b": "fails", "c": "does not apply"}


def test_known_failure_and_new_pass_do_not_fail_the_run():
    assert verdicts.summary(KNOWN, {"a": None, "b": "why"}) == (["1 passed, 1 failed"], True)
    lines, is_good = verdicts.summary(KNOWN, {"a": None, "b": None})
    assert is_good and lines[0].endswith(": b") and lines[-1] == "2 passed, 0 failed"


def test_lost_pass_fails_the_run_although_the_count_is_as_high():
    lost = ["NO LONGER PASSES: a: why", "1 passed, 1 failed"]
    lines, is_good = verdicts.summary(KNOWN, {"a": "why", "b": None})
    assert not is_good and lines[1:] == lost
    assert not verdicts.summary(KNOWN, {"b": "why"})[1]


def test_recording_takes_no_pass_away(tmp_path):
    file = tmp_path / "verdicts.tsv"
    file.write_text("a\tpasses\nb\tfails\twhy\nc\tfails\twhy\n")
    verdicts.record({"b"}, file)
    assert file.read_text() == "a\tpasses\nb\tpasses\nc\tfails\twhy\n"
    assert list(verdicts.read().values()).count("passes") >= 150
