import pytest

from tillproof.machine import capacity

GIB = 1 << 30


@pytest.mark.parametrize(
    ("free_gib", "cpu_max", "memory_max", "shops"),
    [
        (64, "max 100000", "max", 6),
        (64, "200000 100000", "max", 2),
        (64, "50000 100000", "max", 1),
        (13, "max 100000", "max", 3),
        (64, "max 100000", 7 * GIB, 1),
        (1, "max 100000", "max", 1),
    ],
)
def test_the_scarcer_of_cores_and_memory_decides(free_gib, cpu_max, memory_max, shops, tmp_path, monkeypatch):
    monkeypatch.setattr(capacity.os, "sched_getaffinity", lambda _: range(6))
    files = {
        "proc/meminfo": f"MemTotal: 99999999999 kB\nMemAvailable:   {free_gib << 20} kB\n",
        "sys/fs/cgroup/cpu.max": cpu_max,
        "sys/fs/cgroup/memory.max": memory_max,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert capacity.shops_at_once(tmp_path) == shops
