"""The variation of a scene, split into its objects' poses and shapes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from mrep_geomstats.geometry import SimilarityAction
from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.geometry.medial_spaces import SkeletalModels, space_of
from mrep_geomstats.learning._validation import check_points
from mrep_geomstats.learning.alignment import MRepAlignment
from mrep_geomstats.learning.pga import PGA


class PoseShapePGA(BaseEstimator):
    r"""PGA of the poses of a scene's objects, and of their shapes.

    Each object is aligned by itself, so that in scene i it is :math:`S_i \cdot M_i`, a similarity
    of a shape. With :math:`\mu` the mean of these shapes, the scene's *pose* puts
    :math:`S_i \cdot \mu` in the object's place, and its *shape* puts :math:`M_i` at the object's
    mean position. Both are scenes again. So they are measured in the same metric, their variances
    can be compared, and their modes can be drawn like any others. The two variances add up to
    that of the scene to first order.

    Parameters
    ----------
    space : MReps or SReps
        Space of the whole scene.
    objects : mapping of str to slice or array of int
        The atoms of each object, by name, such as ``layout.object_rows()``.
    scaling : bool
        Whether an object's size belongs to its pose. If False, it belongs to its shape.
        Optional, default: True.

    Attributes
    ----------
    poses_, shapes_ : array-like, shape=[n_samples, *space.shape]
        The two parts of each scene.
    pose_, shape_ : PGA
        Their modes, for all objects together.
    object_poses_, object_shapes_ : dict of PGA
        Their modes for each object by itself, on that object's atoms.

    Examples
    --------
    >>> from mrep_geomstats.geometry import MReps
    >>> scenes = np.stack([MReps(8).random_point()] * 5)
    >>> scenes[:, 4:, 0] += np.arange(5)[:, None]
    >>> split = PoseShapePGA(MReps(8), {"a": slice(4), "b": slice(4, 8)}).fit(scenes)
    >>> [float(pga.explained_variance_.sum().round(6)) for pga in (split.pose_, split.shape_)]
    [8.0, 0.0]
    """

    def __init__(
        self, space: SkeletalModels, objects: Mapping[str, Any], scaling: bool = True
    ) -> None:
        self.space = space
        self.objects = objects
        self.scaling = scaling

    def fit(self, X: Array, y: None = None) -> Self:
        """Split scenes, and find the modes of both parts.

        Parameters
        ----------
        X : array-like, shape=[n_samples, *space.shape]
            At least two scenes, each aligned as a whole.
        y : None
            Ignored.
            Optional, default: None.

        Returns
        -------
        self : PoseShapePGA
            The fitted estimator.
        """
        X, _ = check_points(self.space, X)
        atoms = np.arange(self.space.n_atoms)
        listed = [atom for rows in self.objects.values() for atom in atoms[rows]]
        if sorted(listed) != list(atoms):
            raise ValueError("Each atom of the scene must belong to exactly one object.")
        self.poses_, self.shapes_ = np.empty_like(X), np.empty_like(X)
        self.object_poses_, self.object_shapes_ = {}, {}
        for name, rows in self.objects.items():
            models = X[:, rows]
            radii = self.space.mean_radii[rows] if self.space.has_mean_radii else None
            space = space_of(models, radii)
            alignment, act = MRepAlignment(space, self.scaling), SimilarityAction(space)
            shapes, centres = alignment.fit_transform(models), models[..., :3].mean(axis=1)
            poses = act((1 / alignment.scales_, alignment.rotations_.mT, centres), alignment.mean_)
            shapes = act((1.0, np.eye(3), centres.mean(axis=0)), shapes)
            self.poses_[:, rows], self.shapes_[:, rows] = poses, shapes
            self.object_poses_[name] = PGA(space).fit(poses)
            self.object_shapes_[name] = PGA(space).fit(shapes)
        self.pose_ = PGA(self.space).fit(self.poses_)
        self.shape_ = PGA(self.space).fit(self.shapes_)
        return self
