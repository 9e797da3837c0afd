"""How the object usually looks and lies, and where an image shows something like it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mrep_geomstats.learning.procrustes import nearest_rotation
from mrep_geomstats.segmentation.image import Image
from mrep_geomstats.segmentation.posterior import Posterior
from mrep_geomstats.segmentation.search import LEANS, TILTS, TURNS, Search, same_place, same_way
from mrep_geomstats.surface.grids import scale_of

# Shares of the training cases' median match: a sure find, and the least that is a find at all.
SURE, PRESENT = 0.75, 0.55
# Networks that were trained apart agree on the object, even an unusual one, and on little else.
# With this consensus, a faint match is a sure find too, if it has a usual size and orientation.
CONSENSUS, FAINT = 0.92, 0.3
# Factors beyond the training cases' least and most size: of a usual find, and of a sure one.
USUAL_SIZE, ANY_SIZE = 1.15, 1.5
CONTENDING = 0.85  # places whose correlation is within this share of the best are looked at
CLEAR = 0.1  # difference between two strengths that decides between them
FEW_CELLS = 60_000  # a search of no more cells can afford every orientation
_MIRROR = np.diag([-1.0, 1, 1])


def correlation(a: NDArray, b: NDArray) -> float:
    """Correlate two arrays of one shape. A constant one gives 0."""
    a, b = a - a.mean(), b - b.mean()
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


def matches_with_others(profiles: NDArray) -> NDArray:
    """Correlate each case's profiles, [n_cases, ...], with the mean of the other cases'."""
    total = profiles.sum(axis=0)
    return np.array([correlation(own, total - own) for own in profiles])


class Find(NamedTuple):
    """A place where the object may be.

    Attributes
    ----------
    pose : array-like, shape=[4, 4]
        How the mean lies there.
    match, consensus : float
        How like the training cases it looks, and how far the networks agree on it.
    strength : float
        The match as a share of the usual one, raised to a sure find by a consensus.
    contested : bool
        Whether another place is about as strong.
    """

    pose: NDArray
    match: float
    consensus: float
    strength: float
    contested: bool = False


@dataclass(frozen=True, eq=False)
class Appearance:
    """What the training cases have in common, besides their shape.

    Attributes
    ----------
    atlas : array-like, shape=[i, j, k]
        Their mean view through the window.
    profiles : array-like, shape=[n_depths, n_samples]
        Their mean intensities across the boundary. The *match* is the correlation with these.
    usual_match : float
        Their median match.
    orientation : array-like, shape=[3, 3]
        How the model usually lies in the world. It is a reflection if most cases are mirrored.
    two_sided : bool
        Whether some are mirror images of the others.
    sizes : array-like, shape=[3]
        Their least, median and most scale: about the cube root of the volume.
    """

    atlas: NDArray
    profiles: NDArray
    usual_match: float
    orientation: NDArray
    two_sided: bool
    sizes: NDArray

    @classmethod
    def learn(cls, views: Sequence[NDArray], profiles: NDArray, poses: Sequence[NDArray]) -> Self:
        """Average the views, the profiles and the poses of the training cases."""
        scales = np.array([scale_of(pose) for pose in poses])
        turns = np.array(poses)[:, :3, :3] / scales[:, None, None]
        mirrored = np.linalg.det(turns) < 0
        turns[mirrored] = _MIRROR @ turns[mirrored]
        usual = nearest_rotation(turns.sum(axis=0))
        return cls(
            atlas=np.mean(views, axis=0),
            profiles=profiles.mean(axis=0),
            usual_match=float(np.median(matches_with_others(profiles))),
            orientation=_MIRROR @ usual if mirrored.mean() > 0.5 else usual,
            two_sided=bool(0.1 < mirrored.mean() < 0.9),
            sizes=np.percentile(scales, [0, 50, 100]),
        )

    def has_size(self, pose: NDArray, factor: float = USUAL_SIZE) -> bool:
        """Tell whether a pose's scale is within a factor of the training cases' range."""
        return bool(self.sizes[0] / factor < scale_of(pose) < self.sizes[2] * factor)

    def _is_usual(self, pose: NDArray) -> bool:
        ways = self.orientation, _MIRROR @ self.orientation
        return self.has_size(pose) and any(same_way(pose[:3, :3], way) for way in ways)

    def _look(
        self, image: Image, posterior: Posterior, search: Search, turns: NDArray
    ) -> list[Find]:
        """Settle the model at the best places of a search, and keep those of a likely size."""
        candidates, finds = search.best(self.sizes[1] * turns, 4), []
        for score, start in candidates:
            if score >= CONTENDING * candidates[0].correlation:
                pose, profiles, consensus = posterior.settle(image, start)
                if self.has_size(pose, ANY_SIZE):
                    match = correlation(profiles, self.profiles)
                    strength = match / self.usual_match
                    if consensus >= CONSENSUS and strength >= FAINT and self._is_usual(pose):
                        strength = max(strength, SURE)
                    if strength >= SURE or self.has_size(pose):
                        finds.append(Find(pose, match, consensus, strength))
        return finds

    def locate(self, image: Image, posterior: Posterior, point: NDArray | None = None) -> Find:
        """Find the object: as it usually lies, else mirrored, else turned ever further.

        Parameters
        ----------
        image : Image
            Where to look.
        posterior : Posterior
            Fits the model at each place that is tried.
        point : array-like, shape=[3]
            A point of the object, in the world.

        Returns
        -------
        find : Find
            The best place.

        Raises
        ------
        ValueError
            If nothing in the image is like the object.
        """
        spans = image.sides * image.values.shape
        if spans.prod() < self.sizes[0] ** 3:
            raise ValueError(
                f"the image spans {' x '.join(f'{span:.3g}' for span in spans)} mm, too little to "
                "hold the object: check its voxel size"
            )
        search = Search(image, self.atlas, posterior.window, self.sizes[1], point)
        usual, mirrored = self.orientation, _MIRROR @ self.orientation
        rounds = [usual @ TILTS, mirrored @ TILTS]
        if self.two_sided:
            rounds = [np.concatenate(rounds)]
        rounds.append(np.concatenate([usual @ LEANS, mirrored @ LEANS]))
        if search.n_cells <= FEW_CELLS:
            rounds.append(np.concatenate([TURNS @ usual, TURNS @ mirrored]))

        finds: list[Find] = []
        best = Find(np.eye(4), 0.0, 0.0, 0.0)
        for turns in rounds:
            finds += (new := self._look(image, posterior, search, turns))
            rival = max(new, key=lambda find: find.strength, default=best)
            best = rival if rival.strength > best.strength + CLEAR else best
            if best.strength >= SURE:
                break
        if best.strength < PRESENT:
            where = "in the image" if point is None else "at the point"
            advice = "; if it is there, give a point in it" if search.n_cells > FEW_CELLS else ""
            raise ValueError(
                f"no object like those of the training images was found {where} (the best match "
                f"is {best.match:.2f}, and theirs is about {self.usual_match:.2f}){advice}"
            )
        others = [find.strength for find in finds if not same_place(best.pose, find.pose)]
        return best._replace(contested=max(others, default=-1) > best.strength - 2 * CLEAR)
