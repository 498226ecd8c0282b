from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covidst_dist import Model
from covidst_dist.sweep.dispatch.placement import Placement, Slot
from covidst_dist.sweep.dispatch.retries import MOST_STARTS, record_loss
from covidst_dist.sweep.dispatch.tasks import Task
from covidst_dist.sweep.processes import exits
from covidst_dist.sweep.processes.node import worker_environment
from covidst_dist.sweep.processes.shape import NodeShape

MODEL = Model()


def task(seconds=10.0, memory=1, gpu=False):
    return Task("fit", MODEL, ["cell"], seconds, memory, gpu)


def slot(name="a", node="node", memory=10, **more):
    return Slot(name, name, node, memory, **more)


def placed(tasks, slots, expects_gpus=False):
    placement = Placement(tasks, expects_gpus)
    placement.slots = {each.address: each for each in slots}
    list(placement.assign())
    return placement


def test_the_longest_start_first():
    placement = placed([task(1), task(30), task(5), task(20)], [slot("a"), slot("b")])
    assert [each.seconds for each in placement.placed] == [30, 20]


def test_only_short_tasks_are_held_ahead():
    assert len(placed([task(0.1) for _ in range(20)], [slot()]).placed) == 3
    assert len(placed([task(60), *(task(0.1) for _ in range(20))], [slot()]).placed) == 1


@given(
    st.lists(st.tuples(st.sampled_from([0.1, 2, 50]), st.integers(0, 10), st.booleans())),
    st.randoms(),
)
def test_every_task_runs_once_within_memory_and_on_a_gpu_if_it_gains(costs, random):
    tasks = [task(*cost) for cost in costs]
    slots = [slot(f"{node}{i}", node, has_gpu=i == 0) for node in "mn" for i in range(3)]
    placement, done = placed(tasks, slots, expects_gpus=True), []
    while busy := [each for each in slots if each.tasks]:
        in_use = Counter()
        for each in busy:
            in_use[each.node] += each.tasks[0].memory
            assert each.has_gpu or not each.tasks[0].gains_from_gpu
        assert max(in_use.values()) <= 10
        done.append(random.choice(busy).tasks.pop(0))
        list(placement.assign())
    assert Counter(done) == Counter(tasks)


def test_a_gpu_worker_helps_with_other_cells_only_when_no_cpu_worker_is_free():
    gpu, cpu = slot("gpu", has_gpu=True), slot("cpu")
    placed([task()], [gpu, cpu], expects_gpus=True)
    assert (len(gpu.tasks), len(cpu.tasks)) == (0, 1)
    placed([task()], [gpu, cpu], expects_gpus=True)
    assert (len(gpu.tasks), len(cpu.tasks)) == (1, 1)


def test_a_worker_without_its_gpu_gets_nothing():
    broken = slot(has_gpu=True, gpu_fault="none found")
    assert not placed([task(gpu=True), task()], [broken], expects_gpus=True).placed


def lose(lost, cause, seconds=100, saved=""):
    lost.starts += 1
    return record_loss(lost, slot(lifetime=100), cause, seconds, saved)


@pytest.mark.parametrize(
    ("cause", "said"), [(exits.WALLTIME, "Raise the profile's walltime"), (exits.MEMORY, "memory")]
)
def test_three_losses_without_progress_end_a_fit(cause, said):
    lost = task()
    first, second, third = (lose(lost, cause) for _ in range(3))
    assert (first, second) == (None, None)
    assert said in third


def test_progress_or_a_late_start_excuses_a_walltime_but_not_for_ever():
    late, advancing = task(), task()
    assert not any(lose(late, exits.WALLTIME, seconds=5) for _ in range(10))
    verdicts = [lose(advancing, exits.WALLTIME, saved=str(step)) for step in range(MOST_STARTS)]
    assert not any(verdicts[:-1])
    assert "walltime" in verdicts[-1]


def test_after_running_out_of_memory_a_fit_has_the_node_to_itself():
    lost = task()
    lose(lost, exits.MEMORY)
    placement = placed([lost, task()], [slot("a"), slot("b")])
    assert placement.placed == [lost]


def test_each_gpu_goes_to_one_worker_and_the_rest_see_none(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    shape = NodeShape(cores=8, memory=32 * 10**9, gpus=2, threads=2)
    workers = [worker_environment(shape, index) for index in range(shape.workers)]
    assert [each["CUDA_VISIBLE_DEVICES"] for each in workers] == ["3", "5", "", ""]
    assert [each["JAX_PLATFORMS"] for each in workers] == ["cuda,cpu", "cuda,cpu", "cpu", "cpu"]
    assert workers[0]["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
    assert [each["NUMBA_NUM_THREADS"] for each in workers] == ["4", "4", "2", "2"]


def test_nodes_are_asked_for_by_the_scarcest_resource():
    shape = NodeShape(cores=8, memory=10**10, gpus=1)
    assert shape.nodes_for([task() for _ in range(9)]) == 2
    assert shape.nodes_for([task(gpu=True) for _ in range(3)]) == 3
    assert shape.nodes_for([task(memory=shape.memory_for_fits) for _ in range(4)]) == 4
