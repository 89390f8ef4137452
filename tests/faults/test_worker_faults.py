"""On PostgreSQL and Redis. After each fault the run equals an undisturbed one."""

import signal

import psutil
import pytest

from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def start_worker(lab, fault=None):
    """Each has a data folder of its own, as on another host."""
    variables = {"DISQ_HOME": str(lab.home / f"host-{len(lab.processes)}")}
    if fault:
        variables |= {"DJANGO_SETTINGS_MODULE": "tests.faults.striking", "FAULT": fault}
    return lab.start("worker", "--queues", "interrogate", "--device", "cpu", **variables)


def retried(lab):
    return lab.query("SELECT id FROM annotation_chunk WHERE attempts > 1")


def end_when_idle(lab, worker, broker):
    """Lets a worker finish what it was doing, so that any harm is done before we look."""
    with broker.client() as redis:
        wait_for(lambda: not redis.hlen("unacked") and not redis.llen("interrogate"))
    worker.terminate()
    assert worker.wait(60) == 0
    assert "Traceback" not in worker.log.read_text()


def test_one_run_spreads_over_the_workers(assert_undisturbed, lab, gate):
    lab.variables["DISQ_LEASE_SECONDS"] = "3600"
    start_worker(lab), start_worker(lab)
    gate.wait()
    wait_for(lambda: lab.query("SELECT count(*) FROM annotation_chunk WHERE NOT done") == [(2,)])
    gate.opened.set()
    assert_undisturbed(lab)
    assert len(lab.query("SELECT DISTINCT worker FROM annotation_chunk WHERE size > 0")) == 2


def test_a_worker_killed_mid_chunk(assert_undisturbed, lab, gate):
    worker = start_worker(lab)
    gate.wait()
    worker.kill()
    start_worker(lab)
    assert_undisturbed(lab)
    assert retried(lab)


@pytest.mark.parametrize("fault", ["die after the last answers", "die after the last chunk"])
def test_a_worker_killed_before_it_acknowledges(assert_undisturbed, lab, broker, endpoint, fault):
    assert start_worker(lab, fault).wait(180) == -signal.SIGKILL
    endpoint.requests.clear()
    with broker.client() as redis:  # Redis would take an hour to hand the message out again
        redis.delete("unacked")
    redeliver(lab, times=1)
    second = start_worker(lab)
    end_when_idle(lab, second, broker)
    assert_undisturbed(lab)
    assert not endpoint.requests


def test_a_worker_that_is_stopped_hands_its_chunk_back_at_once(assert_undisturbed, lab, gate):
    lab.variables["DISQ_LEASE_SECONDS"] = "3600"
    worker = start_worker(lab)
    gate.wait()
    worker.terminate()
    assert worker.wait(60) == 0
    assert lab.query("SELECT name FROM annotation_worker") == []
    start_worker(lab)
    assert_undisturbed(lab)
    assert not retried(lab)


def test_a_worker_paused_past_its_lease(assert_undisturbed, lab, broker, gate):
    paused = start_worker(lab)
    gate.wait()
    paused.send_signal(signal.SIGSTOP)
    start_worker(lab)
    assert_undisturbed(lab)
    gate.opened.set()
    paused.send_signal(signal.SIGCONT)
    end_when_idle(lab, paused, broker)
    assert_undisturbed(lab)
    assert retried(lab)


def test_a_worker_paused_inside_its_transaction(assert_undisturbed, lab, broker):
    paused = start_worker(lab, "freeze while committing")
    wait_for(lambda: psutil.Process(paused.pid).status() == psutil.STATUS_STOPPED)
    start_worker(lab)
    assert_undisturbed(lab)
    paused.send_signal(signal.SIGCONT)
    end_when_idle(lab, paused, broker)
    assert_undisturbed(lab)


def test_the_broker_restarted_empty_loses_a_waiting_jobs_message(assert_undisturbed, lab, broker):
    lab.query("UPDATE annotation_job SET state = 'cancelled'")
    redeliver(lab, times=1)
    worker = start_worker(lab)
    with broker.client() as redis:
        wait_for(lambda: not redis.llen("interrogate"))
    worker.send_signal(signal.SIGSTOP)
    broker.stop()
    lab.query("UPDATE annotation_job SET state = 'queued'")
    broker.start()
    worker.send_signal(signal.SIGCONT)
    assert_undisturbed(lab)


def test_the_broker_restarted_empty_mid_run(assert_undisturbed, lab, broker, gate):
    start_worker(lab)
    gate.wait()
    broker.stop()
    broker.start()
    gate.opened.set()
    assert_undisturbed(lab)
    # The worker must still take new work afterwards.
    lab.query("UPDATE annotation_chunk SET done = false, lease_until = NULL WHERE stage = 2")
    lab.query("UPDATE annotation_job SET state = 'queued', stage = 2")
    assert_undisturbed(lab)


def test_work_goes_on_while_the_broker_is_down(assert_undisturbed, lab, broker):
    broker.stop()
    start_worker(lab)
    assert_undisturbed(lab)


def test_a_message_delivered_twice(assert_undisturbed, lab, broker):
    lab.variables["DISQ_LEASE_SECONDS"] = "3600"
    redeliver(lab, times=4)
    workers = start_worker(lab), start_worker(lab)
    assert_undisturbed(lab)
    end_when_idle(lab, workers[0], broker)
    assert_undisturbed(lab)
    assert not retried(lab)


def test_postgresql_restarted_mid_chunk(assert_undisturbed, lab, postgres, gate):
    worker = start_worker(lab)
    gate.wait()
    postgres.stop()
    try:
        gate.opened.set()
        wait_for(lambda: "Ask mock-model about demo@1: The database" in worker.log.read_text())
    finally:
        postgres.start()
    assert_undisturbed(lab)
    assert "Traceback" not in worker.log.read_text()


def test_postgresql_refusing_writes_for_a_while(assert_undisturbed, lab, gate):
    worker = start_worker(lab)
    gate.wait()
    lab.query(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$; "
        "CREATE TRIGGER no_room BEFORE INSERT ON evaluation_answer EXECUTE FUNCTION refuse()"
    )
    gate.opened.set()
    assert "Its disk may be full" in failure(lab)
    lab.query("DROP TRIGGER no_room ON evaluation_answer")
    resume(lab)
    assert_undisturbed(lab)
    assert "Traceback" not in worker.log.read_text()


def test_a_chunk_that_kills_every_worker(assert_undisturbed, lab):
    for _ in range(3):
        assert start_worker(lab, "die on one chunk").wait(180) == -signal.SIGKILL
    start_worker(lab)
    assert "A worker stopped 3 times" in failure(lab)
    assert lab.query("SELECT report FROM evaluation_run") == [(None,)]
    assert lab.query("SELECT count(*) FROM evaluation_answer") == lab.query(
        "SELECT done FROM annotation_job"
    )
    resume(lab)
    assert_undisturbed(lab)


def redeliver(lab, times):
    """Puts one message on the queue, so many times."""
    lab.shell(
        "from annotation.platform.jobs.tasks import work\n"
        f"for _ in range({times}): work.apply_async(queue='interrogate', task_id='the-same')"
    )


def failure(lab):
    return wait_for(lambda: lab.query("SELECT error FROM annotation_job WHERE state = 'failed'"))[
        0
    ][0]


def resume(lab):
    lab.shell(
        "from annotation.platform.jobs.services import Job, resume_job\n"
        "resume_job(Job.objects.get())"
    )
