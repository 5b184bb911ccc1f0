import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import pytest
import uvloop

from schemary.formats.errors import InvalidSchema
from schemary.runtime.isolation import run_isolated
from schemary.runtime.workers import Busy, TooCostly, Workers
from tests.support import jobs
from tests.support.services import eventually


def with_pool(scenario, **options):
    async def main():
        workers = Workers(**options)
        try:
            return await scenario(workers)
        finally:
            workers.close()

    return uvloop.run(main())


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_results_and_errors_come_back_from_one_reused_process():
    async def scenario(workers):
        pid = await workers.run(os.getpid)
        assert await workers.run(bytes.upper, b"a" * 3_000_000) == b"A" * 3_000_000
        with pytest.raises(InvalidSchema, match="line 3, column 7"):
            await workers.run(jobs.refuse)
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            await workers.run(divmod, 1, 0)
        assert await workers.run(os.getpid) == pid != os.getpid()

    with_pool(scenario)


@pytest.mark.parametrize("job", [(os.abort,), (jobs.recurse,), (bytearray, 1 << 30)], ids=["abort", "stack", "memory"])
def test_a_job_that_brings_its_process_down_harms_no_other(job):
    async def scenario(workers):
        crashed, other = await asyncio.gather(workers.run(*job), workers.run(abs, -1), return_exceptions=True)
        assert isinstance(crashed, TooCostly)
        assert "1024 MB" in str(crashed)
        assert (other, await workers.run(abs, -2)) == (1, 2)

    with_pool(scenario)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every idle worker is ended")
def test_an_idle_worker_is_ended_only_if_it_has_grown_large(monkeypatch):
    async def scenario(workers):
        pid = await workers.run(os.getpid)
        await asyncio.sleep(0.3)
        assert await workers.run(jobs.hoard, 800 << 20) == pid
        await asyncio.sleep(0.3)
        eventually(lambda: not is_running(pid), "the worker to end")
        assert await workers.run(abs, -1) == 1

    monkeypatch.setattr("schemary.runtime.workers.IDLE_SECONDS", 0.1)
    with_pool(scenario)


def test_a_job_stuck_in_native_code_is_stopped_at_the_limit():
    with pytest.raises(TooCostly, match=r"limit of 0\.7 s"):
        with_pool(lambda workers: workers.run(jobs.spin), seconds=0.7)
    with pytest.raises(TooCostly, match=r"limit of 0\.3 s"):
        run_isolated(jobs.spin, seconds=0.3)


def test_time_without_the_cpu_does_not_count():
    assert with_pool(lambda workers: workers.run(time.sleep, 0.6), seconds=0.2) is None
    assert run_isolated(time.sleep, 0.6, seconds=0.2) is None


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP])
def test_a_job_whose_process_is_killed_or_starved_is_run_again(tmp_path, monkeypatch, number):
    if number == signal.SIGSTOP:
        monkeypatch.setattr("schemary.runtime.isolation.SLACK_SECONDS", 4)
    assert with_pool(lambda workers: workers.run(jobs.signal_once, tmp_path / "a", number), seconds=0.5) == "done"


def test_a_job_that_is_killed_each_time_is_not_blamed(tmp_path):
    with pytest.raises(Busy, match="killed"):
        with_pool(lambda workers: workers.run(signal.raise_signal, signal.SIGKILL))
    with pytest.raises(Busy, match="killed"):
        run_isolated(signal.raise_signal, signal.SIGKILL)
    assert run_isolated(jobs.signal_once, tmp_path / "a", signal.SIGKILL) == "done"


def test_equal_jobs_share_one_run_which_outlives_its_first_caller():
    async def scenario(workers):
        first, *others = [asyncio.create_task(workers.run(os.urandom, 16)) for _ in range(500)]
        await asyncio.sleep(0)
        first.cancel()
        (shared,) = set(await asyncio.gather(*others))
        assert await workers.run(os.urandom, 16) != shared

    with_pool(scenario)


def test_a_quick_job_overtakes_more_slow_jobs_than_there_are_workers():
    async def scenario(workers):
        slow = [asyncio.create_task(workers.run(time.sleep, 30 + n)) for n in range(5)]
        await asyncio.sleep(0)
        for _ in slow:
            assert await workers.run(abs, -1) == 1
        assert not any(task.done() for task in slow)

    with_pool(scenario, seconds=30, size=3)


def test_a_quick_job_overtakes_jobs_that_keep_a_processor_busy():
    async def scenario(workers):
        slow = [asyncio.create_task(workers.run(jobs.spin, unused)) for unused in (None, "")]
        await asyncio.sleep(0)
        assert await workers.run(abs, -1) == 1
        assert not any(task.done() for task in slow)

    with_pool(scenario, seconds=30, size=1)


def test_a_slow_job_that_lost_its_place_is_run_again():
    async def scenario(workers):
        return await asyncio.gather(workers.run(time.sleep, 1.5), workers.run(time.sleep, 0.8))

    assert with_pool(scenario, size=1) == [None, None]


def test_256_jobs_may_wait_behind_the_two_that_run():
    async def scenario(workers):
        return await asyncio.gather(*(workers.run(abs, -n) for n in range(259)), return_exceptions=True)

    *served, refused = with_pool(scenario)
    assert served == list(range(258))
    assert isinstance(refused, Busy)


def test_8_slow_jobs_may_wait_behind_the_two_that_run():
    async def scenario(workers):
        slow = [asyncio.create_task(workers.run(time.sleep, 120 + n)) for n in range(11)]
        (refused,), waiting = await asyncio.wait(slow, return_when=asyncio.FIRST_COMPLETED)
        assert isinstance(refused.exception(), Busy)
        assert await workers.run(abs, -1) == 1
        assert not any(task.done() for task in waiting)

    with_pool(scenario, seconds=120)


def test_a_job_that_waits_holds_no_copy_of_its_arguments():
    async def scenario(workers):
        large = bytes(1 << 20)
        tracemalloc.start()
        try:
            assert await asyncio.gather(*(workers.run(bytes.count, large, n) for n in range(1, 101))) == [0] * 100
            return tracemalloc.get_traced_memory()[1] / len(large)
        finally:
            tracemalloc.stop()

    assert with_pool(scenario) < 20


@pytest.fixture(params=["alone", "beside a thread"])
def threads(request):
    """A process with one thread forks; any other starts a new interpreter."""
    done = threading.Event()
    if request.param != "alone":
        threading.Thread(target=done.wait).start()
    yield
    done.set()


def test_one_job_runs_without_an_event_loop(threads):
    assert run_isolated(divmod, 7, 2) == (3, 1)
    with pytest.raises(InvalidSchema):
        run_isolated(jobs.refuse)
    with pytest.raises(TooCostly):
        run_isolated(os.abort)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere an orphan lives until its own alarm")
@pytest.mark.parametrize("run", ["run_isolated({}, seconds=60)", "asyncio.run(Workers(60).run({}))"])
def test_a_busy_worker_dies_with_its_parent(tmp_path, run):
    pid_file = tmp_path / "pid"
    program = (
        "import asyncio; from schemary.runtime.isolation import run_isolated;"
        "from schemary.runtime.workers import Workers;"
        "from tests.support.jobs import spin;" + run.format(f"spin, {str(pid_file)!r}")
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=Path(__file__).parents[2]) as parent:
        try:
            eventually(pid_file.is_symlink, "the job to start")
        finally:
            parent.send_signal(signal.SIGKILL)
    eventually(lambda: not is_running(os.readlink(pid_file)), "the worker to end")
