"""Whether a fit can be trusted; where not, what is wrong and what to try."""

from collections.abc import Iterator

import numpy as np

from covidst_dist.core.arrays import Array
from covidst_dist.core.errors import counted, listed
from covidst_dist.core.fit import Status, Verdict
from covidst_dist.core.posterior import Posterior
from covidst_dist.model.latent import LatentModel

Problems = Iterator[tuple[Status, str]]

_OVERDISPERSED = {"poisson": "negative_binomial", "binomial": "beta_binomial"}


def judge(
    latent: LatentModel, posterior: Posterior, scores: dict[str, Array], influential: int
) -> Verdict:
    """`influential` counts those that move the hyperparameters and were not refitted."""
    return _verdict(
        _numbers(posterior, scores["ls"], scores["dic"], scores["waic"]),
        _convergence(posterior),
        _hyperparameters(latent, posterior),
        _effects(latent, posterior),
        _calibration(latent, scores),
        _clusters(latent),
        _criteria(scores, influential),
        _mesh(latent, posterior),
    )


def judge_convergence(posterior: Posterior, scores: Array) -> Verdict:
    """For a fit that is made only to be scored."""
    return _verdict(_numbers(posterior, scores), _convergence(posterior, True))


def _verdict(*checks: Problems) -> Verdict:
    found = [problem for check in checks for problem in check]
    levels = {level for level, _ in found}
    status: Status = "failed" if "failed" in levels else "warning" if found else "ok"
    return Verdict(status, tuple(text for _, text in found))


def _numbers(posterior: Posterior, *scores: Array) -> Problems:
    if not all(np.isfinite(values).all() for values in (*posterior.predictor[:2], *scores)):
        yield (
            "failed",
            "Some results are not finite. Check for extreme counts, or simplify the model.",
        )


def _criteria(scores: dict[str, Array], influential: int) -> Problems:
    if influential:
        yield (
            "warning",
            (
                f"{influential} counts each move the hyperparameters so far that `ls` is too low. "
                "Check the most extreme counts, or compare on `held_out` counts."
            ),
        )
    if scores["p_dic"].sum() < 0:
        yield (
            "warning",
            (
                "`p_dic` is negative, so DIC means nothing here. Two sds probably describe the "
                "same variation: rely on `ls`, or drop one of them."
            ),
        )


def _mesh(latent: LatentModel, posterior: Posterior) -> Problems:
    for name, choice in latent.model.priors.items():
        if name.endswith("_range") and latent.support.mesh:
            edge = latent.support.mesh.lengths.inner_edge
            ranges = {
                "The prior's range": choice.numbers[:1],
                name: tuple(posterior.hyperparameters[name][:1]),
            }
            for what, found in ranges.items():
                if found and found[0] < edge:
                    yield (
                        "warning",
                        (
                            f"{what} is {found[0]:.3g} km, below the mesh's edges of up to "
                            f"{edge:.3g} km, which cannot show such detail. Check the units, or "
                            "shorten `mesh: inner_edge`."
                        ),
                    )


def _clusters(latent: LatentModel) -> Problems:
    if latent.model.dbsc_order and latent.clusters is None:
        yield "warning", "No clusters were found, so this is the model without them."


def _grouped_chains(posterior: Posterior, is_split: bool) -> Problems:
    from covidst_dist.inference.groups.convergence import LEAST_ESS, LIMITS, is_usable

    measures = posterior.diagnostics
    if measures["converged"]:
        return
    texts = {
        "r_hat": "R-hat {:.2f}",
        "geweke": "Geweke score {:.1f}",
        "partition_gap": "they differ by {:.0%} on whether two areas share a group",
    }
    signs = [t.format(measures[n]) for n, t in texts.items() if not measures[n] <= LIMITS[n][0]]
    if measures["ess"] < LEAST_ESS:
        signs.append(f"effective sample size {measures['ess']:.0f}")
    is_useless = not is_usable(measures)
    remedy = _for_unlike_groups(posterior) if is_useless else "Raise `draws`."
    state = "mix slowly" if is_split and not is_useless else "have not converged"
    text = f"The chains {state} ({'; '.join(signs)}). {remedy}"
    yield "failed" if is_useless else "warning", text


def _for_unlike_groups(posterior: Posterior) -> str:
    measures, fewer = posterior.diagnostics, "lower `coefficient_clusters`"
    if measures["partition_gap"] == 0:
        return "Raise `draws`, or simplify the model."
    finding = "Different starts found different groups, so report none of them"
    if measures["rungs"] == 1:
        finding += f" (the best four differ by {measures['search_gap']:,.0f} in log score)"
    if "interaction_sd" in posterior.hyperparameters:
        return f"{finding}. Raise `draws`, or {fewer}."
    return (
        f"{finding}. Without `interaction: I`, groups take up the noise by area and week. "
        f"Add that term, and if need be {fewer}."
    )


def _convergence(posterior: Posterior, is_split: bool = False) -> Problems:
    measures = posterior.diagnostics
    if measures["engine"] == "grouped":
        yield from _grouped_chains(posterior, is_split)
        return
    limits = {
        "site_residual": (0.1, 10, "The approximation did not settle (residual {:.2g})."),
        "distance_from_mode": (1, 5, "The search ended {:.1f} sds from the best hyperparameters."),
        "hyperparameter_shift": (
            2,
            10,
            "A hyperparameter was traced {:.1f} sds off its place.",
        ),
        "r_hat": (1.05, 1.2, "The chains disagree (R-hat {:.2f})."),
    }
    sampled = measures["engine"] == "nuts"
    remedy = (
        " Raise `draws`, or use `engine: auto`."
        if sampled
        else " Simplify the model, or try `engine: nuts`."
    )
    for name, (doubtful, useless, text) in limits.items():
        if not (value := measures.get(name, 0)) <= doubtful:
            yield "warning" if value <= useless else "failed", text.format(value) + remedy
    if sampled and measures["ess"] < 100:
        yield "warning", f"The smallest effective sample size is {measures['ess']:.0f}.{remedy}"
    if sampled and measures["divergences"] > 0.005 * measures["draws"]:
        yield (
            "warning",
            (
                f"{measures['divergences']} of {measures['draws']} draws diverged, so the tails "
                "may be biased. Compare with `engine: auto`, or tighten the priors."
            ),
        )


def _hyperparameters(latent: LatentModel, posterior: Posterior) -> Problems:
    for name, prior in latent.priors.items():
        median = posterior.hyperparameters[name][0]
        if median > prior.implausible:
            yield (
                "warning",
                (
                    f"{name} is {median:.3g}, more than its prior allows for, so the prior is "
                    "holding it down. Widen that prior."
                ),
            )
    _, least, most = posterior.hyperparameters.get("noise_sd", (1, 1, 1))
    if least < most / 5:
        yield (
            "warning",
            (
                "The data cannot tell noise_sd from the latent terms, so the priors divide the "
                "variation between them, and DIC and WAIC mean little. Rely on `ls`, or drop the "
                "term that varies most finely."
            ),
        )


def _effects(latent: LatentModel, posterior: Posterior) -> Problems:
    if latent.regression.incomplete:
        yield (
            "warning",
            (
                f"Some cells without a count lack {listed(latent.regression.incomplete)}, and are "
                "predicted at the average. Fill those values in to predict them properly."
            ),
        )
    if not latent.observations.likelihood.discrete:
        return
    sds = posterior.effects["coefficient"].sd
    if loose := [term for term, sd in zip(latent.regression.terms, sds, strict=True) if sd > 3]:
        yield (
            "warning",
            (
                f"The counts barely limit {listed(loose)}, so those estimates mostly reflect a "
                "vague prior. Merge categories that have no cases, or drop the covariate."
            ),
        )
    elif unknown := int((posterior.predictor.sd > 5).sum()):
        yield (
            "warning",
            (
                f"The risk in {counted(unknown, 'cell')} is all but unknown (log sd above 5), as "
                "no counts are near them. `rw2` and `leroux` extrapolate the most."
            ),
        )


def _calibration(latent: LatentModel, scores: dict[str, Array]) -> Problems:
    pit = scores["pit"]
    outside = float(((pit < 0.025) | (pit > 0.975)).mean())
    if outside > max(0.08, 0.05 + 3 * (0.05 * 0.95 / len(pit)) ** 0.5):
        remedies = ["`space: bym2`"] if latent.model.space == "none" else []
        if latent.shape[1] > 1:
            remedies.append("an `interaction`" if latent.model.time else "a `time` term")
        if wider := _OVERDISPERSED.get(latent.model.likelihood):
            remedies.append(f"`likelihood: {wider}`")
        yield (
            "warning",
            (
                f"{outside:.0%} of the counts lie outside their 95% leave-one-out intervals: they "
                f"vary more than this model allows, so its intervals are too narrow. Try "
                f"{' or '.join(remedies) or 'more covariates'}."
            ),
        )
