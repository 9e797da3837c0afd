"""A simulated bent bundle in a known tensor field, and that field in each file format."""

import nibabel as nib
import nrrd
import numpy as np
from scipy.spatial.transform import Rotation

from mrep_geomstats.tracts import Fibres, TensorVolume

CENTRE, RADIUS = np.array([14.0, -9.0, 6.0]), 30.0
#: Takes the bundle's plane out of the world's axes, so that no flip is a symmetry.
TILT = Rotation.from_rotvec([0.4, 0.3, 0.2]).as_matrix()
SHAPE = np.array([1.9, 0.7, 0.4])
TRUE_FA = np.sqrt(1.5) * np.linalg.norm(SHAPE - 1) / np.linalg.norm(SHAPE)
ORDERS = {"fsl": "xx xy xz yy yz zz", "mrtrix": "xx yy zz xy xz yz", "lower": "xx xy yy xz yz zz"}
LPS = np.diag([-1.0, -1, 1])


def random_tensors(n, spread=0.5, seed=0, eigenvalues=None):
    rng = np.random.default_rng(seed)
    values = 1e-3 * np.exp(spread * rng.normal(size=(n, 3))) if eigenvalues is None else eigenvalues
    axes = Rotation.random(n, rng).as_matrix()
    tensors = (axes * np.broadcast_to(values, (n, 3))[:, None]) @ axes.mT
    return (tensors + tensors.mT) / 2


def random_frame(seed):
    """Any invertible matrix, of a size from 1e-4 to 1e4."""
    rng = np.random.default_rng(seed)
    frame = 1e3 * random_tensors(1, seed=seed + 1)[0] @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    return frame * 10.0 ** rng.integers(-4, 5)


def true_md(arc_length):
    """At an arc length of the central fibre from its middle."""
    return 8e-4 + 3e-6 * arc_length


def arc_length_of(points):
    x, y, _ = np.moveaxis((points - CENTRE) @ TILT, -1, 0)
    return RADIUS * np.arctan2(x, y)


def field(points):
    angle = arc_length_of(points) / RADIUS
    axes = TILT @ Rotation.from_rotvec(-angle.reshape(-1, 1) * [0, 0, 1]).as_matrix()
    values = true_md(RADIUS * angle.reshape(-1, 1, 1)) * SHAPE
    return ((axes * values) @ axes.mT).reshape(*points.shape, 3)


def lines(n=40, seed=0, ragged=0.0, span=(-1.1, 1.1)):
    """Concentric arcs, unevenly sampled. Every other one is reversed."""
    rng, result = np.random.default_rng(seed), []
    for index in range(n):
        radius, height = RADIUS + rng.uniform(-2, 2), rng.uniform(-2, 2)
        first, last = np.array(span) + ragged * rng.random(2) * [1, -1]
        angle = first + (last - first) * np.linspace(0, 1, rng.integers(60, 120)) ** 1.2
        local = np.c_[radius * np.sin(angle), radius * np.cos(angle), np.full_like(angle, height)]
        result.append((CENTRE + local @ TILT.T)[:: -1 if index % 2 else 1])
    return result


def bundle(tensors_of=field, **options):
    fibres = lines(**options)
    return Fibres.from_lines(fibres, map(tensors_of, fibres))


def volume(axes=None, spacing=(2.0, 2.0, 2.5), shape=(40, 40, 32)):
    """The field on a grid around the bundle, masked to its neighbourhood."""
    affine = np.eye(4)
    affine[:3, :3] = (np.eye(3) if axes is None else axes) * spacing
    affine[:3, 3] = CENTRE + TILT @ [0, 20, 0] - affine[:3, :3] @ np.array(shape) / 2
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    x, y, z = np.moveaxis((points - CENTRE) @ TILT, -1, 0)
    near = (np.hypot(np.hypot(x, y) - RADIUS, z) < 9) & (y > 0)
    tensors = np.zeros((*shape, 3, 3))
    tensors[near] = field(points[near])
    return TensorVolume(tensors, affine)


def components(tensors, order):
    pairs = [["xyz".index(axis) for axis in name] for name in ORDERS[order].split()]
    return np.stack([tensors[..., i, j] for i, j in pairs], axis=-1).astype(np.float32)


def in_frame(volume, frame):
    axes = volume.affine[:3, :3] / np.linalg.norm(volume.affine[:3, :3], axis=0)
    if frame == "fsl" and np.linalg.det(axes) > 0:
        axes = axes * [-1, 1, 1]
    return volume.tensors if frame == "world" else axes.T @ volume.tensors @ axes


def write_nifti(path, volume, order, frame, intent=False):
    values = components(in_frame(volume, frame), order)
    image = nib.Nifti1Image(values[:, :, :, None] if intent else values, volume.affine)
    if intent:
        image.header.set_intent("symmetric matrix", (3,))
    nib.save(image, path)
    return path


def write_eigen_files(folder, volume):
    values, vectors = np.linalg.eigh(in_frame(volume, "fsl"))
    for k in (1, 2, 3):
        for name, array in (("L", values[..., -k]), ("V", vectors[..., -k])):
            image = nib.Nifti1Image(array.astype(np.float32), volume.affine)
            nib.save(image, folder / f"dti_{name}{k}.nii.gz")
    return folder / "dti_V1.nii.gz"


def write_nrrd(path, volume, kind="3D-symmetric-matrix"):
    """In LPS, with an oblique measurement frame."""
    frame = Rotation.from_rotvec([0.9, -0.5, 0.3]).as_matrix()
    tensors = frame.T @ LPS @ volume.tensors @ LPS @ frame
    values = components(tensors, "fsl") if "symm" in kind else tensors.reshape(*volume.shape, 9)
    if "masked" in kind:
        mask = volume.usable[..., None]
        values = np.concatenate([mask, np.where(mask, values, values.max())], axis=-1)
    header = {
        "space": "left-posterior-superior",
        "kinds": [kind, "space", "space", "space"],
        "space directions": np.r_[np.full((1, 3), np.nan), (LPS @ volume.affine[:3, :3]).T],
        "space origin": LPS @ volume.affine[:3, 3],
        "measurement frame": frame.T,
    }
    nrrd.write(str(path), np.moveaxis(values, -1, 0), header, compression_level=1)
    return path


def write_streamlines(path, lines, grid=None):
    header = grid and {
        "voxel_to_rasmm": grid.affine,
        "dimensions": grid.shape,
        "voxel_sizes": nib.affines.voxel_sizes(grid.affine),
        "voxel_order": "".join(nib.aff2axcodes(grid.affine)),
    }
    tractogram = nib.streamlines.Tractogram(lines, affine_to_rasmm=np.eye(4))
    nib.streamlines.save(tractogram, path, header=header)
    return path


def write_vtk(path, fibres, space="RAS", tag=True):
    """Legacy text, with the points stored last to first."""
    matrix, size = LPS if space == "LPS" else np.eye(3), len(fibres.points)

    def rows(array):
        return [" ".join(map(str, row)) for row in array.reshape(size, -1)[::-1].tolist()]

    text = ["# vtk DataFile Version 3.0", f"SPACE={space}" if tag else "fibres", "ASCII"]
    text += ["DATASET POLYDATA", f"POINTS {size} double", *rows(fibres.points @ matrix)]
    text.append(f"LINES {len(fibres)} {len(fibres) + size}")
    for first, count in zip(fibres.first, fibres.counts, strict=True):
        text.append(" ".join(map(str, [count, *(size - 1 - first - np.arange(count))])))
    if fibres.tensors is not None:
        tensors = rows(matrix @ fibres.tensors @ matrix)
        text += [f"POINT_DATA {size}", "TENSORS tensors double", *tensors]
    path.write_text("\n".join(text) + "\n")
    return path
