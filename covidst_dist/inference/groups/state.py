"""A chain's state."""

from typing import Any, NamedTuple

import numpy as np
from jax import Array

from covidst_dist.inference.groups.design import Design
from covidst_dist.model.maths import Number


class State(NamedTuple):
    #: By area, from 0.
    group: Number
    #: By group and covariate: 1 or 0, and theta of the path's innovation sd and rho.
    included: Number
    path_theta: Number
    #: By group, covariate and week. An excluded path is white noise that affects nothing.
    paths: Number
    #: The hyperparameters of the space, time and interaction terms and of the likelihood.
    theta: Number
    intercept: Number
    area_effect: Number
    week_effect: Number
    #: By area and week: the type I term, standardised given all else under the sites.
    noise: Number
    #: Theta of the membership weights' two sds, by group; then the white noise of each part.
    weight_theta: Number
    weight_spatial: Number
    weight_own: Number

    @property
    def coefficients(self) -> Array:
        return self.paths * self.included[..., None]

    @property
    def level(self) -> Array:
        """The predictor without the covariates and the type I term."""
        return self.intercept + self.area_effect[:, None] + self.week_effect

    @classmethod
    def start(cls, design: Design, rng: np.random.Generator) -> "State":
        """A random partition with every covariate in, and scattered hyperparameters."""
        groups, areas, weeks = design.groups, design.areas, design.weeks

        def near(priors: Any, *shape: int) -> np.ndarray:
            starts = np.array([prior.start for prior in priors], float)
            return starts + rng.uniform(-1, 0.5, (*shape, len(starts)))

        return cls(
            rng.permutation(areas) % groups,
            np.ones((groups, design.columns)),
            near(design.path_priors, groups, design.columns),
            np.zeros((groups, design.columns, weeks)),
            near(design.priors.values()),
            np.zeros(()),
            np.zeros(areas),
            np.zeros(weeks),
            np.zeros((areas, weeks)),
            near(design.weight_priors, groups),
            rng.normal(size=(design.membership_root.shape[1], groups)),
            rng.normal(size=(areas, groups)),
        )
