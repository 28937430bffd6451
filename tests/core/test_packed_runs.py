import pickle
import tracemalloc
from copy import deepcopy

from histories import Tale
from tillproof.core.invariants import judge
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.runs import Run
from tillproof.scenarios.catalogue import PURCHASE


def run_of(tale, seed=1):
    return Run(PURCHASE, seed, PURCHASE.schedule, tale.history, judge(tale.history))


def test_runs_come_back_equal_and_a_failing_one_is_always_the_same_object():
    runs = [run_of(Tale(willing=False)), run_of(Tale().capture()), run_of(Tale(willing=False).declined("A"))]
    assert [bool(run.failures) for run in runs] == [False, True, False]
    packed = PackedRuns(runs)
    assert list(packed) == runs == list(pickle.loads(pickle.dumps(packed)))
    assert (packed[-1], list(packed[:2])) == (runs[-1], runs[:2])
    assert packed[1] is list(packed)[1]


def test_it_takes_a_fraction_of_the_memory_of_a_list():
    tale = Tale(willing=False)
    for number in range(100):
        tale.step(f"pay#{number}")

    def size(kind):
        tracemalloc.start()
        try:
            kept = kind(deepcopy(run_of(tale, seed)) for seed in range(50))
            return tracemalloc.get_traced_memory()[0] / len(kept)
        finally:
            tracemalloc.stop()

    assert size(PackedRuns) < size(list) / 4
