import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.call_errors import (
    CloudError,
    Conflict,
    Interrupted,
    OutcomeUnknown,
    OverQuota,
)
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.lost_replies import Write, ensure
from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.pace import Pace

LOST = OutcomeUnknown("no reply")


class Script:
    """A cloud that gives the replies in turn, and a waiter whose every round stands for a second."""

    pace = Pace(outage=5)

    def __init__(self, *replies, shows_at_look=None):
        self._replies, self._shows_at_look = iter(replies), shows_at_look
        self.calls = []

    def rounds(self, what, seconds):
        return range(seconds + 1)

    def send(self):
        self.calls.append("send")
        if isinstance(reply := next(self._replies), Exception):
            raise reply
        return reply

    def effect(self):
        self.calls.append("look")
        return "found" if self.calls.count("look") == self._shows_at_look else None

    def write(self, **options):
        return Write(self, self.send, self.effect, on_loss=lambda: self.calls.append("loss"), **options)


@pytest.mark.parametrize("reply", ["made", None])
def test_an_answered_write_is_sent_once_and_nothing_is_read(reply):
    script = Script(reply)
    assert script.write().carry_out() == reply
    assert script.calls == ["send"]


def test_a_lost_reply_whose_effect_shows_in_time_is_not_sent_again():
    script = Script(LOST, shows_at_look=3)
    assert script.write(patience=4).carry_out() == "found"
    assert script.calls == ["send", "look", "look", "look"]


def test_the_loss_is_noted_after_the_patience_and_before_the_repeat():
    script = Script(LOST, "made")
    assert script.write(patience=1).carry_out() == "made"
    assert script.calls == ["send", "look", "look", "loss", "send"]


def test_it_gives_up_after_an_outage_with_the_last_error():
    script = Script(*[LOST] * 5, OutcomeUnknown("the last"))
    with pytest.raises(OutcomeUnknown, match="the last"):
        script.write().carry_out()
    assert script.calls == ["send", "look", "loss"] * 6


def test_a_first_refusal_counts_whatever_the_cloud_shows():
    script = Script(Conflict("taken"), shows_at_look=1)
    write = script.write(collides=True)
    with pytest.raises(Conflict):
        write.carry_out()
    assert (script.calls, write.may_be_done) == (["send"], False)


def test_a_refused_repeat_does_not_count_if_the_effect_shows():
    assert Script(LOST, CloudError("refused"), shows_at_look=2).write().carry_out() == "found"


@pytest.mark.parametrize(
    ("error", "collides", "looks"),
    [(Conflict, True, 6), (OverQuota, True, 6), (CloudError, True, 1), (Conflict, False, 1)],
)
def test_only_a_repeat_that_may_have_collided_with_the_first_is_looked_for_at_length(error, collides, looks):
    script = Script(LOST, error("refused"))
    write = script.write(collides=collides, patience=1)
    with pytest.raises(error, match="refused"):
        write.carry_out()
    assert script.calls == ["send", "look", "look", "loss", "send", *["look"] * looks]
    assert write.may_be_done


def test_a_loss_is_remembered_when_the_caller_tries_again():
    write = Script(LOST, Conflict("busy"), Conflict("done already"), shows_at_look=3).write()
    with pytest.raises(Conflict, match="busy"):
        write.carry_out()
    assert write.carry_out() == "found"


def test_an_interruption_is_passed_on_at_once():
    script = Script(Interrupted("cancelled"), shows_at_look=1)
    with pytest.raises(Interrupted):
        script.write(may_be_done=True).carry_out()
    assert script.calls == ["send"]


def test_ensure_takes_a_refusal_for_success_only_if_the_effect_shows():
    done, undone = Script(Conflict("exists"), shows_at_look=1), Script(Conflict("exists"))
    ensure(done, done.send, done.effect)
    with pytest.raises(Conflict):
        ensure(undone, undone.send, undone.effect)
    assert done.calls == undone.calls == ["send", "look"]
