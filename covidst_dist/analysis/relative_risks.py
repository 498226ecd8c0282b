"""Spatial, temporal and space-time relative risks (Nazia et al. 2022)."""

from covidst_dist.analysis.effects import Effects, chance_positive
from covidst_dist.analysis.request import Request, Tables
from covidst_dist.analysis.study import Study
from covidst_dist.analysis.tables import by_area, by_area_and_week, by_week, summary


class RelativeRisks(Request):
    name = "relative_risks"

    def run(self, study: Study) -> Tables:
        latent = Effects.of(study.draws, adjusted=True)
        whole = Effects.of(study.draws, adjusted=False)
        parts = {"spatial": (by_area, latent.space, whole.space)}
        if study.panel.shape[1] > 1:
            parts["temporal"] = (by_week, latent.time, whole.time)
            parts["space_time"] = (by_area_and_week, latent.interaction, whole.interaction)
        return {
            f"{name}_relative_risks": table(
                study.panel,
                measure=study.scale.measure,
                **summary(study.scale.contrast(adjusted)),
                exceedance=chance_positive(adjusted),
                **summary(study.scale.contrast(total), "total_"),
                total_exceedance=chance_positive(total),
            )
            for name, (table, adjusted, total) in parts.items()
        }
