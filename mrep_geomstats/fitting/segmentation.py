"""What is fitted: one solid object, as a mask on a grid."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mrep_geomstats.fitting.labels import Label, select
from mrep_geomstats.fitting.outline import ENOUGH_VOXELS, Outline, trace
from mrep_geomstats.surface import Mesh, rasterise
from mrep_geomstats.surface.grids import affine_of, as_pair, check_affine, voxel_volume
from mrep_geomstats.surface.placement import principal_axes

MARGIN = 3
MIN_VOXELS = 27
# Stray pieces are dropped, as long as together they are under this share of the object.
MAX_STRAY = 0.1


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One solid object: a single piece without cavities, cropped with an empty margin.

    Build it with :meth:`from_mask` or :meth:`from_mesh`, which clean their input.

    Attributes
    ----------
    mask : array-like of bool, shape=[i, j, k]
        The object's voxels.
    affine : array-like, shape=[4, 4]
        Takes voxel indices to world coordinates.
    notes : tuple of str
        What was done to the input.
    """

    mask: NDArray
    affine: NDArray
    notes: tuple[str, ...] = ()

    @classmethod
    def from_mask(cls, mask: NDArray, affine: NDArray | None = None) -> "Segmentation":
        """Crop a mask, drop its stray pieces and fill its cavities.

        Parameters
        ----------
        mask : array-like of bool, shape=[i, j, k]
            The object's voxels.
        affine : array-like, shape=[4, 4]
            Takes voxel indices to world coordinates. By default they are the same.

        Returns
        -------
        segmentation : Segmentation
            The object.

        Raises
        ------
        ValueError
            If the mask is empty, too small to have a shape, or in several large pieces.
        """
        mask, affine = np.asarray(mask, dtype=bool), check_affine(affine)
        if not mask.any():
            raise ValueError("the mask is empty")
        notes = []
        cropped, cropped_affine = _crop(mask, affine)

        pieces, n_pieces = ndimage.label(cropped, np.ones((3, 3, 3)))
        if n_pieces > 1:
            sizes = np.bincount(pieces[cropped])
            stray = sizes.sum() - sizes.max()
            if stray > MAX_STRAY * sizes.sum():
                second, first = np.sort(sizes)[-2:]
                raise ValueError(
                    f"the object is in {n_pieces} separate pieces, the largest two of {first} "
                    f"and {second} voxels; an m-rep needs one"
                )
            notes.append(f"dropped {stray} stray voxel(s)")
            cropped, cropped_affine = _crop(pieces == sizes.argmax(), cropped_affine)

        background, n_regions = ndimage.label(~cropped)
        if n_regions > 1:
            filled = background != background[0, 0, 0]
            notes.append(f"filled {filled.sum() - cropped.sum()} enclosed voxel(s)")
            cropped = filled
        if cropped.sum() < MIN_VOXELS:
            raise ValueError(f"the object has {cropped.sum()} voxel(s), too few to have a shape")

        first_voxel = np.rint(np.linalg.solve(affine, cropped_affine)[:3, 3]) + MARGIN
        if (first_voxel == 0).any() or (
            first_voxel + cropped.shape - 2 * MARGIN == mask.shape
        ).any():
            notes.append("touches the image border")
        return cls(cropped, cropped_affine, tuple(notes))

    @classmethod
    def from_mesh(cls, mesh: Mesh) -> "Segmentation":
        """Fill a closed surface, on a fine grid along its own principal axes.

        The winding of the triangles, repeated vertices and two-sided faces do not matter. Small
        gaps are closed by a vote among rays in three directions.

        Parameters
        ----------
        mesh : Mesh
            The object's boundary.

        Returns
        -------
        segmentation : Segmentation
            The object.

        Raises
        ------
        ValueError
            If the surface encloses nothing, is wide open, or is in several large pieces.
        """
        if mesh.faces.ndim != 2 or mesh.faces.shape[1] != 3 or len(mesh.faces) < 4:
            raise ValueError("the mesh has no closed surface of triangles")
        if mesh.vertices.shape[1:] != (3,) or not np.isfinite(mesh.vertices).all():
            raise ValueError("the mesh's vertices are not finite points in three dimensions")
        if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
            raise ValueError("the mesh's faces refer to vertices that it does not have")
        mesh = _one_sided(mesh)
        corners = mesh.vertices[mesh.faces]
        areas = np.linalg.norm(mesh.face_vectors, axis=1)
        if not areas.any():
            raise ValueError("the mesh has no area")
        _, axes, spreads = principal_axes(corners.mean(axis=1), areas)
        local = corners.reshape(-1, 3) @ axes
        low, high = local.min(axis=0), local.max(axis=0)
        if (high - low).min() < 1e-3 * (high - low).max():
            raise ValueError("the mesh is flat, and encloses nothing")
        # An ellipsoid's surface has about these spreads; the box limits the grid's size.
        step = max(20 * spreads.prod() / ENOUGH_VOXELS, (high - low).prod() / 1e7) ** (1 / 3)
        # The margin is wide, so that rays which leak through a hole go on for long enough to show.
        shape = np.ceil(1.5 * (high - low) / step).astype(int) + 3
        affine = affine_of(axes * step, axes @ ((low + high - step * (shape - 1)) / 2))

        votes = sum(rasterise(mesh, tuple(shape), affine, axis).view(np.uint8) for axis in range(3))
        _, once, twice, thrice = np.bincount(np.ravel(votes), minlength=4)
        if once + twice >= 0.1 * thrice:
            raise ValueError("the mesh is not closed, so it has no inside")
        solid = cls.from_mask(np.greater(votes, 1), affine)
        notes = ("closed gaps in the mesh",) if once + twice > 1e-3 * thrice else ()
        return cls(solid.mask, solid.affine, notes + solid.notes)

    @property
    def volume(self) -> float:
        """Volume of the object's voxels."""
        return np.count_nonzero(self.mask) * voxel_volume(self.affine)

    @cached_property
    def outline(self) -> Outline:
        """The boundary, in a frame that does not depend on how the mask was stored."""
        return trace(self.mask, self.affine)

    @cached_property
    def boundary(self) -> Mesh:
        """The half level set of the lightly smoothed mask, in world coordinates, wound outward."""
        return self.outline.in_world()


def _one_sided(mesh: Mesh) -> Mesh:
    """Keep one of each triangle, if most are there twice, as an export with two sides has them."""
    centres = np.sort(mesh.vertices[mesh.faces], axis=1).sum(axis=1)
    _, first = np.unique(centres.view("V24"), return_index=True)
    return Mesh(mesh.vertices, mesh.faces[first]) if len(first) < 0.6 * len(centres) else mesh


def _crop(mask: NDArray, affine: NDArray) -> tuple[NDArray, NDArray]:
    shift = np.eye(4)
    for axis in range(3):
        used = np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
        mask = mask[(slice(None),) * axis + (slice(used[0], used[-1] + 1),)]
        shift[axis, 3] = used[0] - MARGIN
    return np.pad(np.ascontiguousarray(mask), MARGIN), affine @ shift


def as_segmentation(case: Any, label: Label = None) -> Segmentation:
    """Turn any of the things that :class:`MRepFitter` takes as a case into a segmentation."""
    case = case() if callable(case) else case
    if isinstance(case, Segmentation):
        return case
    if isinstance(case, str | os.PathLike):
        raise TypeError("The fitter opens no files: use io.read_segmentation, or study.analyze.")
    first, second = (case.vertices, case.faces) if hasattr(case, "faces") else as_pair(case)
    if second is not None and np.ndim(first) == 2 and np.shape(second)[1:] == (3,):
        return Segmentation.from_mesh(Mesh(first, second))
    return Segmentation.from_mask(select(first, label), second)
