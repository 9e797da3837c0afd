"""From a label map to the solid that each figure of a scene is fitted to."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mrep_geomstats.fitting.segmentation import Segmentation, as_segmentation
from mrep_geomstats.surface.grids import as_pair
from mrep_geomstats.surface.layout import Layout

ROOT_DEPTH = 0.2  # how far a child is continued past its parent's boundary, over its own size


class Parts(NamedTuple):
    """One subject's solids.

    Attributes
    ----------
    figures : list of Segmentation
        What each figure is fitted to. A child reaches past its parent's boundary.
    objects : list of Segmentation
        Each whole object, as it was labelled.
    """

    figures: list[Segmentation]
    objects: list[Segmentation]

    def whole(self) -> Segmentation:
        """Put all objects in one mask, to draw."""
        return _combined(self.objects, [False] * len(self.objects))


def _on_one_grid(solids: Sequence[Segmentation]) -> tuple[list[NDArray], NDArray]:
    """Put masks on the grid of the first, made large enough for all, and return its matrix."""
    affine = solids[0].affine.copy()
    corners = np.hstack(
        [
            np.linalg.solve(affine, solid.affine) @ np.transpose(list(product(*ends, [1])))
            for solid in solids
            for ends in [[(0, n - 1) for n in solid.mask.shape]]
        ]
    )[:3].round()
    margin = max(solids[-1].mask.shape) // 4
    affine[:3, 3] += affine[:3, :3] @ (corners.min(axis=1) - margin)
    shape = tuple(np.ptp(corners, axis=1).astype(int) + 1 + 2 * margin)
    maps = (np.linalg.solve(solid.affine, affine) for solid in solids)
    masks = [
        ndimage.affine_transform(solid.mask, matrix, output_shape=shape, order=0)
        for solid, matrix in zip(solids, maps, strict=True)
    ]
    return masks, affine


def _rooted(child: Segmentation, parent: Segmentation, indentation: bool) -> Segmentation:
    """Continue a protrusion into its parent, or an indentation out of it."""
    (host, own), affine = _on_one_grid([parent, child])
    room = ~(host | own) if indentation else host & ~own
    sides = np.linalg.norm(affine[:3, :3], axis=0)
    depth = max(ROOT_DEPTH * child.volume ** (1 / 3), 1.01 * sides.max())
    # A voxel there joins the child if most of what lies nearby, across the boundary, is the child.
    ours, all_ = (ndimage.gaussian_filter(1.0 * m, depth / 2 / sides) for m in (own, ~room))
    near = ndimage.distance_transform_edt(~own, sides) <= depth
    root = room & near & (ours > all_ / 2)
    if not (root & ndimage.binary_dilation(own)).any():
        raise ValueError(
            f"it does not touch its parent's {'outside' if indentation else 'boundary'}"
        )
    grown = Segmentation.from_mask(own | root, affine)
    return Segmentation(grown.mask, grown.affine, child.notes)


def _combined(solids: Sequence[Segmentation], cuts: Sequence[bool]) -> Segmentation:
    if len(solids) == 1:
        return solids[0]
    (total, *masks), affine = _on_one_grid(solids)
    for mask, cut in zip(masks, cuts[1:], strict=True):
        total = total & ~mask if cut else total | mask
    return Segmentation(total, affine, solids[0].notes)


def read_parts(case: Any, layout: Layout, labels: Mapping[str, str] | None = None) -> Parts:
    """Take a scene's solids from a label map, in which each figure's name is its label.

    A mapping from names to single cases, such as meshes, can stand for the label map.
    `labels` gives the values that stand for some of the names in this map.
    """
    case = case() if callable(case) else case
    if isinstance(case, Parts):
        return case
    if hasattr(case, "faces"):
        raise ValueError("a mesh holds one object, and a scene needs a label map")
    case = case if isinstance(case, Mapping) else as_pair(case)
    solids: dict[str, Segmentation] = {}
    figures = list(layout.figures)
    try:
        for figure in figures:
            # An indentation's label is the hollow, which its parent's figure fills.
            hollows = [x.name for x in figures if x.indentation and x.parent == figure.name]
            if isinstance(case, Mapping):
                own = {str(name): part for name, part in case.items()}
                if missing := {figure.name, *hollows} - own.keys():
                    raise ValueError(f"the case has no part {min(missing)}")
                pieces = [as_segmentation(own[name]) for name in (figure.name, *hollows)]
                solids[figure.name] = _combined(pieces, [False] * len(pieces))
            else:
                values = ((labels or {}).get(name, name) for name in (figure.name, *hollows))
                solids[figure.name] = as_segmentation(case, "+".join(values))
        rooted = []
        for figure in figures:
            solid, parent = solids[figure.name], solids.get(str(figure.parent))
            rooted.append(solid if parent is None else _rooted(solid, parent, figure.indentation))
    except ValueError as error:
        raise ValueError(f"for label {figure.name}, {error}") from error
    trees = ([figures[index] for index in members] for members in layout.objects.values())
    objects = [_combined([solids[x.name] for x in t], [x.indentation for x in t]) for t in trees]
    return Parts(rooted, objects)
