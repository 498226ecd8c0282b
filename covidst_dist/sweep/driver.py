"""A run from start to end: check, store the plan, fit what is missing, then tables and analyses."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from covidst_dist.core.errors import InputError, listed
from covidst_dist.core.panel import Panel
from covidst_dist.sweep.analyses import analyse
from covidst_dist.sweep.backends import read_profile
from covidst_dist.sweep.backends.backend import Backend
from covidst_dist.sweep.dispatch.tasks import Task, missing_tasks
from covidst_dist.sweep.ensembles import store_ensembles
from covidst_dist.sweep.errors import RunError
from covidst_dist.sweep.monitor import Monitor
from covidst_dist.sweep.plan import Plan
from covidst_dist.sweep.prepare import Prepared
from covidst_dist.sweep.processes import credentials
from covidst_dist.sweep.results import Results
from covidst_dist.sweep.runs import Heartbeat, Run, RunLog
from covidst_dist.sweep.status import remove_leftover_secrets
from covidst_dist.sweep.store.results_folder import ResultsFolder

#: The last step of a run, which belongs to a higher layer: the report.
Finish = Callable[[Results], object]


@dataclass(frozen=True, eq=False)
class Driver:
    backend: Backend
    run: Run
    store: ResultsFolder
    plan: Plan
    panel: Panel
    tasks: list[Task]

    @classmethod
    def begin(
        cls, prepared: Prepared, store: ResultsFolder, backend: Backend, *, detach: bool
    ) -> "Driver":
        """Make the last checks and then, not before, write to the results folder."""
        plan, panel = prepared.plan, prepared.panel
        tasks = missing_tasks(plan, panel, store.finished_fits())
        run = _new_run(backend, plan, tasks, detach=detach and bool(tasks))
        if tasks:
            backend.check(run, store.location)
        store.protect_input(prepared.counts, plan)
        store.begin(plan, panel, prepared.full_panel)
        remove_leftover_secrets(store)
        RunLog(store.files).add(run)
        return cls(backend, run, store, plan, panel, tasks)

    @classmethod
    def of_submitted(cls, store: ResultsFolder, run_id: str, private_folder: Path) -> "Driver":
        run, plan = RunLog(store.files).get(run_id), store.plan()
        if run is None or run.plan_digest != plan.digest:
            raise InputError(f"Another sweep has taken over {store.location} since the submission.")
        backend = read_profile(json.loads((private_folder / credentials.PROFILE).read_text()))
        panel = store.panel()
        return cls(
            backend, run, store, plan, panel, missing_tasks(plan, panel, store.finished_fits())
        )

    def submit(self) -> None:
        try:
            self.backend.submit(self.run, self.store.location, self.tasks)
        except RunError as error:
            RunLog(self.store.files).beat(self.run, Heartbeat(ending="failed", message=str(error)))
            self.run.remove_secrets()
            raise

    def drive(self, finish: Finish, console: Console) -> Results:
        with Monitor(self.run, RunLog(self.store.files), console) as monitor:
            try:
                if self.tasks:
                    self._fit_missing(monitor)
            finally:
                self.run.remove_secrets()
            monitor.raise_if_cancelled()
            store_ensembles(self.store, self.plan, self.panel)
            results = Results(self.store.location)
            if results.plan.digest != self.plan.digest:
                raise RunError(
                    f"Another sweep has taken over {self.store.location}, so no table was "
                    "written. The fits are kept; give each sweep a folder of its own."
                )
            results.panel = self.panel
            results.write_tables()
            with monitor.interruptible():
                analyse(results)
            monitor.raise_if_cancelled()
            finish(results)
            return results

    def _fit_missing(self, monitor: Monitor) -> None:
        run, fits = self.run, len(self.plan.fit_ids)
        monitor.raise_if_cancelled()
        if not run.is_detached:
            self.backend.create_secrets(run)
        with self.backend.start(run, self.store.location, self.tasks) as cluster:
            from covidst_dist.sweep.dispatch.dispatcher import Dispatcher
            from covidst_dist.sweep.dispatch.fitter import Fitter

            monitor.heartbeat.dashboard_port = cluster.dashboard_port
            # A detached driver's output is a log, which should hold no secret.
            if not run.is_detached:
                route = self.backend.dashboard(run, monitor.heartbeat)
                for line in route or [cluster.client.dashboard_link]:
                    monitor.console.print(f"Dashboard: {line}")
            monitor.count(fits - len(self.tasks), fits)
            fitter = Fitter(
                run.name, self.store.location, self.panel, self.plan.panel_digest, self.plan.seed
            )
            with monitor.progress:
                Dispatcher(cluster, fitter, self.tasks, self.store, monitor).run()


def render_submission(prepared: Prepared, store: ResultsFolder, backend: Backend) -> str:
    """What a submission would consist of. It neither reads the folder nor contacts the site."""
    tasks = missing_tasks(prepared.plan, prepared.panel, finished=())
    return backend.render(
        _new_run(backend, prepared.plan, tasks, detach=True), store.location, tasks
    )


def _new_run(backend: Backend, plan: Plan, tasks: list[Task], *, detach: bool) -> Run:
    shape = backend.shape(len(tasks)) if tasks else None
    if shape and (large := [task for task in tasks if task.memory > shape.memory_for_fits]):
        raise InputError(
            f"A worker has {shape.memory_for_fits / 1e9:.1f} GB for a fit, and these cells need up "
            f"to {max(task.memory for task in large) / 1e9:.1f} GB: "
            f"{listed(dict.fromkeys(f'[{task.cells[0]}]' for task in large))}. Use a cluster "
            "profile with more memory, or leave them out."
        )
    if not tasks:
        return Run(backend="local", plan_digest=plan.digest, is_detached=False)
    return backend.locate(Run(backend=backend.backend, plan_digest=plan.digest, is_detached=detach))
