"""A stationary first-order autoregression over weeks. Its sd is the marginal one."""

from operator import itemgetter

from scipy import sparse

from covidst_dist.model.field import Field, Structure, no_sums
from covidst_dist.model.maths import Number, log


def fields(weeks: int, prefix: str) -> list[Field]:
    identity = sparse.eye_array(weeks, format="csr")
    later, earlier = identity[1:], identity[:-1]
    # Differences carry a positive rho and sums a negative one, so that no weight is negative.
    roots = [later - earlier, later + earlier, identity[1:-1], identity[[0, weeks - 1]]]

    def weights(sd: Number, rho: Number) -> list[Number]:
        size = abs(rho)
        shares = [(size + rho) / 2, (size - rho) / 2, (1 - size) ** 2, 1 - size]
        return [share / (sd**2 * (1 - rho**2)) for share in shares]

    def log_det(sd: Number, rho: Number) -> Number:
        return -2 * weeks * log(sd) - (weeks - 1) * log(1 - rho**2)

    structure = Structure(roots, weights, log_det, no_sums(weeks))
    return [Field("time", "week", structure, itemgetter(f"{prefix}_sd"), f"{prefix}_rho")]
