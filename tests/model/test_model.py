"""Any sequence of modules, options, outside edits and mishaps keeps the promises. README.md says how to run it."""

import os
import traceback
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.model.story import Broken, Story
from tests.sandbox.server import Sandbox
from tests.support.site import Site
from tests.sweeps.journeys import FULL, SEED

OPERATIONS = int(os.environ.get("HEARTH_OPERATIONS", 5000 if FULL else 90))
REPLAYED = os.environ.get("HEARTH_STORY")
FAILURES = os.environ.get("HEARTH_FAILURES")
SHARES = 1 if REPLAYED else min(20, max(2, OPERATIONS // 250))
STEPS = 22
SETTINGS = settings(
    # More than the budget needs. Those that come after it is spent draw a key and do nothing.
    max_examples=OPERATIONS // SHARES // 3 + 10,
    stateful_step_count=STEPS + 1,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


class Share:
    """The stories of one seed, until their operations are spent or one of them fails."""

    def __init__(self, scratch: Path, budget: int) -> None:
        self.scratch, self.budget = scratch, budget
        self.tally: Counter = Counter()
        self.told: set[str] = set()
        self.failures: list[str] = []

    def is_over(self) -> bool:
        spent = sum(count for key, count in self.tally.items() if key[0] == "operation")
        return spent >= self.budget or bool(self.failures and not FAILURES)

    def fail(self, story: Story, error: Exception) -> None:
        check = error.check if isinstance(error, Broken) else "the_model_itself"
        verdict = f"HEARTH_STORY={story.key} fails at step {story.steps}, {error}"
        ending = verdict if isinstance(error, Broken) else f"{verdict}\n{traceback.format_exc()}"
        account = "\n".join([*story.lines, "", ending, ""])
        self.tally["broken", check] += 1
        self.failures.append(verdict[:300].partition("\n")[0] if FAILURES else account)
        if FAILURES:
            Path(FAILURES).mkdir(parents=True, exist_ok=True)
            (Path(FAILURES) / f"{check}.{story.key}.txt").write_text(account)


class Machine(RuleBasedStateMachine):
    """Hypothesis draws the key and the story draws the rest: what can be drawn depends on how threads ran."""

    def __init__(self, site: Site, share: Share, prefix: str) -> None:
        super().__init__()
        self.site, self.share, self.prefix = site, share, prefix
        self.story: Story | None = None

    @initialize(digits=st.lists(st.integers(0, 9), min_size=5, max_size=5))
    def begin(self, digits):
        key = REPLAYED or f"{self.prefix}-{''.join(map(str, digits))}"
        if key not in self.share.told and not self.share.is_over():
            self.share.told.add(key)
            self.story = Story(self.site, self.share.scratch, key, self.share.tally)

    @rule()
    def go_on(self):
        self.attempt(Story.step)

    def teardown(self):
        self.attempt(Story.end)

    def attempt(self, action) -> None:
        """Hypothesis must see no exception: it would run the story again, and call it flaky if threads differed."""
        try:
            if self.story:
                action(self.story)
        except Exception as error:
            self.share.fail(self.story, error)
            self.story = None


@pytest.mark.sandbox_only
@pytest.mark.timeout(600 + 3 * OPERATIONS // SHARES)
@pytest.mark.parametrize("number", range(SHARES))
def test_any_sequence_keeps_the_promises(tmp_path, record_property, pytestconfig, number):
    share, prefix = Share(tmp_path, 1 if REPLAYED else -(-OPERATIONS // SHARES)), f"{SEED}.{number}"
    with Sandbox(traits=pytestconfig.getoption("trait")) as sandbox:
        site = Site(sandbox)
        run_state_machine_as_test(seed(prefix)(lambda: Machine(site, share, prefix)), settings=SETTINGS)
    record_property("model", [[list(key), count] for key, count in share.tally.items()])
    assert not sandbox.crashes, sandbox.crashes
    if share.failures:
        pytest.fail("\n".join(share.failures), pytrace=False)
    assert share.is_over(), "Hypothesis ended before the operations were spent"
