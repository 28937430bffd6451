"""The reduced search against the exhaustive one, on shops that are put together at random."""

from contextlib import suppress
from random import Random

import pytest

from memory import shops
from memory.hosting import SPEC, Failed, read, runner_of, sleep, write
from memory.searches import ids, scan
from memory.shops import mark_paid, order_of
from tillproof.commands.bench.searches import lost_causes
from tillproof.core import symptoms
from tillproof.core.runs import failures_in
from tillproof.report import baseline
from tillproof.scanning import purchase, searching
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.sweeping import Sweeper
from tillproof.scenarios.catalogue import PURCHASE, SCENARIOS

CASES = {
    "one buyer pays once",
    "1 call, webhook last",
    "2 calls, webhook last",
    "the buyer tries once",
    "after any error",
}
OF_TWO_BUYERS = {
    "one buyer pays once",
    "two orders alike, at once",
    "two orders alike, at once on one replica",
    "two payments are begun at once",
}


async def stop_if_paid(payment):
    return await read("orders", lambda tables: order_of(tables, payment)["status"]) == "paid"


async def stop_if_given(payment):
    return await read("licences", lambda tables: payment in tables["licences"])


async def claim(payment):
    return await write("claims", lambda tables: payment in tables["claims"] or tables["claims"].append(payment))


async def count_a_try(payment):
    """A second try gives up."""
    return await write("tries", lambda tables: tables["tries"].append(payment) or len(tables["tries"]) == 2)


async def mark(payment):
    await write("orders", lambda tables: mark_paid(tables, payment))


async def give(payment):
    await write("licences", lambda tables: tables["licences"].append(payment))


async def give_once(payment):
    await write("licences", lambda tables: payment in tables["licences"] or tables["licences"].append(payment))


async def wait(payment):
    await sleep(500)


def shop_of(seed):
    """It fulfils in a few steps, each of which may end that early. It may swallow, or retry, one that fails."""
    random = Random(seed)
    steps = [mark, random.choice([give, give_once, give_once])]
    random.shuffle(steps)
    for extra in random.sample([stop_if_paid, stop_if_given, claim, count_a_try, wait], random.randint(0, 2)):
        steps.insert(random.randint(0, len(steps) - 1), extra)
    tries = random.choice([0, 0, 1, 2])

    class Shop(random.choice([shops.Correct, shops.Correct, shops.GivesUpOnALostReply])):
        async def fulfil(self, payment):
            for step in steps:
                if await self.take(step, payment):
                    return

        async def take(self, step, payment):
            for _ in range(tries):
                with suppress(Failed):
                    return await step(payment)
            return None if tries else await step(payment)

    return Shop


class SharesAVariable(shops.Correct):
    async def settle(self, payment):
        self.current = payment
        state = await self.capture(payment)
        if state == "paid":
            await self.fulfil(self.current)
        return state


class DrawsANumber(shops.Correct):
    """Its orders are numbered by a count, and a number that is taken breaks a unique key."""

    async def fulfil(self, payment):
        number = await read("numbers", lambda tables: len(tables["numbers"]))
        if await write("numbers", lambda tables: len(tables["numbers"]) == number and not tables["numbers"].append(1)):
            await super().fulfil(payment)


class QueuesTheWork(shops.Correct):
    async def fulfil(self, payment):
        await write("orders queue", lambda tables: mark_paid(tables, payment) and tables["queue"].append(payment))

    async def poll(self):
        while True:
            await sleep(30_000)
            with suppress(Failed):
                if queued := await read("queue", lambda tables: list(tables["queue"])):
                    await write("queue licences", lambda tables: self.work_off(tables, queued))

    def work_off(self, tables, queued):
        tables["licences"] += [payment for payment in queued if payment in tables["queue"]]
        tables["queue"] = [payment for payment in tables["queue"] if payment not in queued]


class EmptiesTheQueue(QueuesTheWork):
    """With whatever has come since it looked."""

    def work_off(self, tables, queued):
        super().work_off(tables, queued)
        tables["queue"] = []


def shop_for_two(seed):
    """Its two buyers may meet in a row, in memory, or in a poller's work."""
    random = Random(seed)
    meetings = random.sample([SharesAVariable, DrawsANumber], random.randint(0, 1))
    giving = [shops.CommitsTwice, shops.Polls, shops.PollersRace, QueuesTheWork, EmptiesTheQueue]
    return type("Shop", (*meetings, giving[seed % len(giving)]), {})


def swept(shop, reduces, replicas, names=CASES):
    options = Options(seeds=1, reduces=reduces, replicas=replicas, finds_every_id=True)
    runner = runner_of(shop, searching.settings_for(SPEC, options))
    # With no trials, since they would turn away a shop that gets even the plain purchase wrong.
    abilities = purchase.abilities(runner, runner.play(PURCHASE, 0))
    cases = [case for scenario in SCENARIOS.values() for case in scenario.cases(abilities)]
    sweeper = Sweeper(runner, [case for case in cases if case.name in names], options)
    sweeper.sweep(DEPTHS["standard"])
    return sweeper


def endings(sweeper):
    return {
        (tuple(order.status for order in history.orders), len(history.effects), len(history.captured))
        for history in (run.history for run in sweeper.runs)
    }


def harms(sweeper):
    failures = failures_in(sweeper.runs)
    return {(failure.run.key, failure.id, one.harm) for failure in failures for one in symptoms.of_failure(failure)}


@pytest.mark.parametrize("seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 40))])
def test_the_reduced_search_reaches_every_outcome_that_the_exhaustive_one_does(seed):
    reduced, whole = (swept(shop_of(seed), reduces, replicas=2 - seed % 2) for reduces in (True, False))
    assert (endings(reduced), harms(reduced)) == (endings(whole), harms(whole))
    assert reduced.reordered + reduced.merged > 0 == whole.reordered + whole.merged


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 15))])
def test_so_it_does_with_two_buyers(seed):
    reduced, whole = (swept(shop_for_two(seed), reduces, 2, OF_TWO_BUYERS) for reduces in (True, False))
    assert (endings(reduced), harms(reduced)) == (endings(whole), harms(whole))
    assert len(reduced.runs) < len(whole.runs)


def test_cases_that_begin_alike_share_their_faults_and_crashes():
    alone, together = scan(shops.Correct, "happy-path"), scan(shops.Correct, "happy-path", "abandoned-return")
    struck = [sum(bool(run.added) for run in search.runs_of(alone.runs[0].key)) for search in (alone, together)]
    assert struck[1] < struck[0]
    assert (together.outcome, together.bound.merged > 0) == ("PASS", True)


def test_a_scan_kills_once_where_a_fault_shows_the_same_harm_and_a_proof_in_every_case():
    scenarios = ("happy-path", "pay-again")
    once, always = (scan(shops.CommitsTwice, *scenarios, finds_every_id=every) for every in (False, True))
    assert (ids(always) - ids(once), ids(once) - ids(always)) == ({"happy-path/I6+crash"}, set())
    assert {"pay-again/I6+crash", "happy-path/I6+fault"} <= ids(once)
    assert lost_causes(once, always) == []
    shown = frozenset(str(one) for failure in once.failures for one in symptoms.of_failure(failure))
    known = baseline.Baseline(shown, frozenset())
    assert baseline.compare(always, known)[0]["new"] == []


@pytest.mark.parametrize(
    ("shop", "found"), [(shops.StaysBusyAfterAnError, "race/I6+fault"), (shops.RemembersWhatItGave, "race/I2+crash")]
)
def test_a_bug_in_memory_is_found_though_its_states_look_like_others(shop, found):
    assert found in ids(scan(shop, "happy-path", "race", replicas=1, shrinks=False))


def test_steps_that_share_nothing_are_still_reordered_if_an_invariant_reads_their_order():
    runs = swept(shops.MarksBeforeItCaptures, reduces=True, replicas=2).runs
    assert any("I1" in run.failures for run in runs if run.schedule.pauses and run.case.name == "1 call, webhook last")


def test_a_scan_does_not_repeat_a_known_race_in_a_large_crowd_and_a_proof_does():
    once, always = (scan(shops.ChecksThenActs, "race", finds_every_id=every) for every in (False, True))
    raced = [[run for run in one.runs if run.schedule.pauses and run.failures] for one in (once, always)]
    assert [any(run.case.crowd > 3 for run in runs) for runs in raced] == [False, True]
    assert (ids(once), lost_causes(once, always)) == (ids(always), [])
