"""Fields and a regression as one Gaussian vector: the fields in turn, then the coefficients."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from covidst_dist.core.arrays import Array
from covidst_dist.model.covariates import Regression
from covidst_dist.model.field import Field


class Split(NamedTuple):
    """A latent vector as one of its fields and the rest."""

    field: Field
    rest: "LatentVector"
    #: The places of each in the whole vector.
    span: slice
    others: Array
    #: Which pieces are the field's.
    pieces: Array


class LatentVector:
    def __init__(self, fields: list[Field], regression: Regression, shape: tuple[int, int]) -> None:
        self.fields, self.regression, self.shape = fields, regression, shape
        ends = np.cumsum([0, *(field.size for field in fields), len(regression.terms)])
        *self.spans, self.coefficients = [slice(a, b) for a, b in pairwise(ends.tolist())]
        self.size = int(ends[-1])

    @cached_property
    def field_of_piece(self) -> Array:
        """The coefficients' piece is the last."""
        counts = [field.piece_count for field in self.fields]
        return np.repeat(np.arange(len(counts) + 1), [*counts, 1])

    @cached_property
    def root(self) -> sparse.csr_array:
        """The roots of all pieces, one below another."""
        blocks = [sparse.vstack(field.roots) for field in self.fields]
        return sparse.block_diag([*blocks, sparse.eye_array(len(self.regression.terms))], "csr")

    @cached_property
    def piece_of_row(self) -> Array:
        heights = [root.shape[0] for field in self.fields for root in field.roots]
        return np.repeat(np.arange(len(heights) + 1), [*heights, len(self.regression.terms)])

    @cached_property
    def zero_sums(self) -> sparse.csr_array:
        unconstrained = sparse.csr_array((0, len(self.regression.terms)))
        return sparse.block_diag([*(f.zero_sums for f in self.fields), unconstrained], "csr")

    @cached_property
    def terms(self) -> dict[str, list[slice]]:
        """The spans of the fields that add up to each reported term."""
        terms: dict[str, list[slice]] = {}
        for field, span in zip(self.fields, self.spans, strict=True):
            terms.setdefault(field.term, []).append(span)
        return terms

    @cached_property
    def last_fields(self) -> dict[str, Field]:
        """By term. A term's fields all lie on the same axis, with the same loadings."""
        return {field.term: field for field in self.fields}

    @cached_property
    def field_design(self) -> sparse.csr_array:
        """A, without the coefficients."""
        designs = [field.by_cell(self.shape).matrix(field.size) for field in self.fields]
        return sparse.hstack([*designs, sparse.csr_array((len(self.regression.matrix), 0))], "csr")

    @cached_property
    def _transposed_design(self) -> sparse.csc_array:
        """Kept, since on a small map transposing takes longer than the product."""
        return self.field_design.T

    def split_off(self, term: str) -> Split:
        """For a term of one field."""
        field, (span,) = self.last_fields[term], self.terms[term]
        rest = LatentVector([f for f in self.fields if f is not field], self.regression, self.shape)
        pieces = self.field_of_piece == self.spans.index(span)
        return Split(field, rest, span, np.delete(np.arange(self.size), span), pieces)

    def predictor(self, latent: Array) -> Array:
        """A x, for a vector or for each column of a matrix."""
        of_fields = self.field_design @ latent[: self.coefficients.start]
        return of_fields + self.regression.matrix @ latent[self.coefficients]

    def gather(self, by_cell: Array) -> Array:
        """A' b, for a vector or for each column of a matrix."""
        return np.concatenate(
            [self._transposed_design @ by_cell, self.regression.matrix.T @ by_cell]
        )

    def squares(self, latent: Array) -> Array:
        """|B_k x|^2, by piece."""
        return np.bincount(self.piece_of_row, (self.root @ latent) ** 2)

    def effects(self, latent: Array) -> dict[str, Array]:
        """The terms along their axes, and the coefficients, in a vector or in each column."""
        terms = {
            term: self.last_fields[term].along_axis(np.sum([latent[span] for span in spans], 0))
            for term, spans in self.terms.items()
        }
        return {**terms, "coefficient": latent[self.coefficients]}

    @cached_property
    def effect_spans(self) -> dict[str, slice]:
        """Where each of the effects lies when they are laid end to end."""
        effects = self.effects(np.zeros(self.size))
        ends = np.cumsum([0, *map(len, effects.values())]).tolist()
        return {name: slice(*span) for name, span in zip(effects, pairwise(ends), strict=True)}
