"""The manifold of solid shapes: the embeddings of one mesh."""

import geomstats.backend as gs
import numpy as np
from geomstats.geometry.manifold import Manifold
from numpy.typing import NDArray

from mrep_geomstats.geometry._arrays import Array
from mrep_geomstats.geometry._solids.failures import Failure, find_failures, is_embedding
from mrep_geomstats.geometry._solids.mesh import SolidMesh
from mrep_geomstats.geometry.solid_metric import SolidMetric


class SolidShapes(Manifold):
    """The places of a fixed mesh's vertices at which its solid is whole.

    A point is an array of vertices. The space is an open subset of all such arrays, and in
    :class:`SolidMetric` its edge is infinitely far away.

    Parameters
    ----------
    vertices : array-like, shape=[n_vertices, 2 or 3]
        A valid reference shape, of at most 20,000 vertices. It sets the orientation, and the
        weights of the metric.
    simplices : array-like, shape=[n_cells, 3 or 4]
        Triangles in the plane or tetrahedra in space, each in either orientation. Triangles in
        space must form a closed surface, which stands for the solid inside it.
    equip : bool
        Whether to equip the space with :class:`SolidMetric`.
        Optional, default: True.

    Examples
    --------
    >>> square = gs.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    >>> space = SolidShapes(square, [[0, 1, 2], [0, 2, 3]])
    >>> turned = gs.array([[1.0, 1], [0, 1], [0, 0], [1, 0]])
    >>> bool(space.belongs((square + turned) / 2))
    False
    >>> bool(space.belongs(space.metric.geodesic(square, turned)(0.5))[0])
    True
    """

    def __init__(self, vertices: Array, simplices: Array, equip: bool = True) -> None:
        self.mesh = mesh = SolidMesh(vertices, simplices)
        super().__init__(dim=mesh.vertices.size, shape=mesh.vertices.shape, equip=False)
        self.check_point(mesh.vertices, "The reference shape")
        if equip:
            self.equip_with_metric()

    def __repr__(self) -> str:
        """Name the space."""
        return f"SolidShapes({self.shape[0]} vertices, {len(self.simplices)} simplices)"

    @property
    def vertices(self) -> NDArray:
        """The reference shape."""
        return self.mesh.vertices

    @property
    def simplices(self) -> NDArray:
        """The simplices, in their given order and all of positive orientation."""
        return self.mesh.cells

    @property
    def faces(self) -> NDArray:
        """Segments or triangles of the boundary, wound outward, shape [n_faces, 2 or 3]."""
        return self.mesh.faces

    @staticmethod
    def default_metric() -> type[SolidMetric]:
        """Return the metric that the space is equipped with by default.

        Returns
        -------
        metric : type
            Its class.
        """
        return SolidMetric

    def belongs(self, point: Array, atol: float = gs.atol) -> Array:
        """Check that a shape is finite, and passes :meth:`find_failures`.

        Parameters
        ----------
        point : array-like, shape=[..., n_vertices, 2 or 3]
            Point to check. Any other shape gives False.
        atol : float
            Unused: the space is open, and a tolerance would depend on the unit of length.
            Optional, default: gs.atol.

        Returns
        -------
        belongs : array-like, shape=[...]
            Whether the point is on the manifold.
        """
        point = np.asarray(point, dtype=float)
        if point.shape[-2:] != self.shape:
            return gs.zeros(point.shape[:-2], dtype=bool)
        valid = [is_embedding(self.mesh, shape) for shape in point.reshape(-1, *self.shape)]
        return gs.array(np.array(valid, dtype=bool).reshape(point.shape[:-2]))

    def _one_shape(self, point: Array, name: str) -> NDArray:
        point = np.asarray(point, dtype=float)
        if point.shape != self.shape:
            raise ValueError(
                f"{name} has vertices of shape {point.shape}, but the mesh has {self.shape}: "
                "all shapes need one connectivity."
            )
        if not np.isfinite(point).all():
            raise ValueError(f"{name} has a coordinate that is NaN or infinite.")
        return point

    def find_failures(self, point: Array) -> list[Failure]:
        """Say which of the three failures a shape has, if any, and where.

        ``"local singularity"``
            A cell is flat or inside out.
        ``"interior crossing"``
            The boundary has passed through itself from the inside, as when opposite sides
            change places. The cells between them are then inside out too.
        ``"exterior crossing"``
            The boundary has met itself from the outside, so that two parts overlap.

        Parameters
        ----------
        point : array-like, shape=[n_vertices, 2 or 3]
            Any places of the vertices.

        Returns
        -------
        failures : list of Failure
            At most one of each kind, in that order, with its vertices and its places. Of more
            than 1,000 pairs of faces that cross, an even sample is given.
        """
        return find_failures(self.mesh, self._one_shape(point, "The shape"))

    def check_point(self, point: Array, name: str = "The shape") -> NDArray:
        """Return a valid shape as an array, or say how it fails in a ValueError.

        Parameters
        ----------
        point : array-like, shape=[n_vertices, 2 or 3]
            Point to check.
        name : str
            What the message calls it.
            Optional, default: "The shape".

        Returns
        -------
        point : array-like, shape=[n_vertices, 2 or 3]
            The same, in double precision.
        """
        point = self._one_shape(point, name)
        if failures := find_failures(self.mesh, point):
            if is_embedding(self.mesh, point * [-1, 1, 1][: self.mesh.dim]):
                raise ValueError(
                    f"{name} is inside out: it has the other handedness, and no valid path "
                    "leads to a mirror image. Reflect it first."
                )
            raise ValueError(f"{name} is no valid solid: {'; '.join(map(str, failures))}.")
        return point

    def is_tangent(self, vector: Array, base_point: Array = None, atol: float = gs.atol) -> Array:
        """Check that a vector has the shape of a point: all such vectors are tangent.

        Parameters
        ----------
        vector : array-like, shape=[..., n_vertices, 2 or 3]
            Velocity of each vertex.
        base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Point of the space.
            Optional, default: None.
        atol : float
            Unused.
            Optional, default: gs.atol.

        Returns
        -------
        is_tangent : array-like, shape=[...]
            Whether the vector is tangent.
        """
        batch = np.broadcast_shapes(np.shape(vector)[:-2], np.shape(base_point)[:-2])
        return gs.array(np.full(batch, np.shape(vector)[-2:] == self.shape))

    def to_tangent(self, vector: Array, base_point: Array = None) -> Array:
        """Return the vector, once for each base point.

        Parameters
        ----------
        vector : array-like, shape=[..., n_vertices, 2 or 3]
            Velocity of each vertex.
        base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Point of the space.
            Optional, default: None.

        Returns
        -------
        tangent_vec : array-like, shape=[..., n_vertices, 2 or 3]
            The same.
        """
        return vector + gs.zeros(np.shape(base_point))

    def _random_field(self, point: NDArray) -> NDArray:
        """Draw one long wave in each coordinate, a tenth of the size high."""
        mesh = self.mesh
        waves = gs.to_numpy(gs.random.normal(size=(mesh.dim + 1, mesh.dim)))
        phases = (point - point.mean(axis=0)) @ waves[1:] / (2 * mesh.size) + np.pi * waves[0]
        return mesh.size / 10 * np.sin(phases)

    def random_point(self, n_samples: int = 1, bound: float = 1.0) -> Array:
        """Draw smooth deformations of the reference shape, halved until valid.

        Parameters
        ----------
        n_samples : int
            Number of points.
            Optional, default: 1.
        bound : float
            Largest change of a coordinate, in tenths of the reference shape's size.
            Optional, default: 1.0.

        Returns
        -------
        points : array-like, shape=[n_samples, *shape], or [*shape] for one sample
            Points of the space.
        """
        if not np.isfinite(bound):
            raise ValueError(f"bound must be finite, got {bound}.")
        points = []
        for _ in range(n_samples):
            field = bound * self._random_field(self.vertices)
            while not is_embedding(self.mesh, self.vertices + field):
                field /= 2
            points.append(self.vertices + field)
        return gs.array(points[0] if n_samples == 1 else np.array(points))

    def random_tangent_vec(self, base_point: Array, n_samples: int = 1) -> Array:
        """Draw smooth velocities that are short enough for `log` to undo `exp`.

        Parameters
        ----------
        base_point : array-like, shape=[..., n_vertices, 2 or 3]
            Point of the space.
        n_samples : int
            Number of vectors at a single base point. A batch gets one for each point.
            Optional, default: 1.

        Returns
        -------
        tangent_vec : array-like, shape=[..., n_vertices, 2 or 3]
            Tangent vectors.
        """
        points = np.asarray(base_point)
        points = np.broadcast_to(points, (n_samples, *self.shape)) if n_samples > 1 else points
        fields = [self._random_field(point) for point in points.reshape(-1, *self.shape)]
        return gs.array(np.reshape(fields, points.shape))

    def approximate_mean(self, X: Array, weights: Array) -> Array:
        """Return the average shape if it is valid, or else the point nearest to it.

        Parameters
        ----------
        X : array-like, shape=[n_samples, n_vertices, 2 or 3]
            Points.
        weights : array-like, shape=[n_samples]
            Their weights, which sum to 1.

        Returns
        -------
        start : array-like, shape=[n_vertices, 2 or 3]
            Point of the space.
        """
        average = gs.einsum("n,n...->...", weights, X)
        nearest = X[gs.argmin(gs.sum((X - average) ** 2, axis=(1, 2)))]
        return average if self.belongs(average) else gs.copy(nearest)
