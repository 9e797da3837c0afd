"""The paper's algorithms, transcribed literally in plain NumPy. Nothing here uses the package."""

import numpy as np
from scipy.spatial.transform import Rotation


def from_pole(direction):
    """Rotations that take the north pole to each direction."""
    axis = np.cross([0, 0, 1], direction)
    sin = np.linalg.norm(axis, axis=-1, keepdims=True)
    angle = np.arctan2(sin, direction[..., 2:])
    return Rotation.from_rotvec(axis / sin * angle).as_matrix()


def log(base, model):
    """Section V-A with equation (4): coordinates (x, rho, v0, v1), shape [..., n_atoms, 8]."""
    parts = [model[..., :3] - base[:, :3], np.log(model[..., 3:4] / base[:, 3:4])]
    for spoke in (slice(4, 7), slice(7, 10)):
        x = np.einsum("aji,...aj->...ai", from_pole(base[:, spoke]), model[..., spoke])
        theta = np.arctan2(np.hypot(x[..., :1], x[..., 1:2]), x[..., 2:])
        parts.append(x[..., :2] / np.sinc(theta / np.pi))
    return np.concatenate(parts, axis=-1)


def exp(base, u):
    """Section V-A with equation (3)."""
    parts = [base[:, :3] + u[..., :3], base[:, 3:4] * np.exp(u[..., 3:4])]
    for spoke, v in ((slice(4, 7), u[..., 4:6]), (slice(7, 10), u[..., 6:8])):
        norm = np.linalg.norm(v, axis=-1, keepdims=True)
        x = np.concatenate([v * np.sinc(norm / np.pi), np.cos(norm)], axis=-1)
        parts.append(np.einsum("aij,...aj->...ai", from_pole(base[:, spoke]), x))
    return np.concatenate(parts, axis=-1)


def squared_dist(model_a, model_b, mean_radii):
    """Equations (12) and (15)."""
    total = np.log(model_a[..., 3] / model_b[..., 3]) ** 2
    for spoke in (slice(4, 7), slice(7, 10)):
        cos = np.sum(model_a[..., spoke] * model_b[..., spoke], axis=-1)
        total = total + np.arccos(np.clip(cos, -1, 1)) ** 2
    shift = np.sum((model_a[..., :3] - model_b[..., :3]) ** 2, axis=-1)
    return np.sum(shift + mean_radii**2 * total, axis=-1)


def mean(models, epsilon=1e-13):
    """Algorithm 4."""
    mu = models[0]
    while True:
        step = log(mu, models).mean(axis=0)
        mu = exp(mu, step)
        if np.linalg.norm(step[:, 3:]) < epsilon:
            return mu


def pga(models):
    """Algorithm 5: the mean and all the variances."""
    mu = mean(models)
    u = log(mu, models)
    u[..., 3:] *= models[..., 3].mean(axis=0)[:, None]
    u = u.reshape(len(models), -1)
    return mu, np.linalg.eigvalsh(u.T @ u / len(models))[::-1]


def similarity(scale, rotation, translation, model):
    """Equations (13) and (14), on one model."""
    hubs = scale * model[:, :3] @ rotation.T + translation
    spokes = model[:, 4:7] @ rotation.T, model[:, 7:] @ rotation.T
    return np.column_stack([hubs, scale * model[:, 3], *spokes])


def move(parameters, model):
    """Apply a log scale, a rotation vector and, if given, a translation."""
    rotation = Rotation.from_rotvec(parameters[1:4]).as_matrix()
    translation = parameters[4:] if len(parameters) > 4 else 0
    return similarity(np.exp(parameters[0]), rotation, translation, model)


def objective(models, mean_radii):
    """Equation (16)."""
    return squared_dist(models[:, None], models, mean_radii).sum() / 2


def procrustes(models):
    """Generalised Procrustes analysis of the implied boundary, scales of geometric mean 1."""

    def tips(m):
        points = np.vstack([m[:, :3] + m[:, 3:4] * m[:, 4:7], m[:, :3] + m[:, 3:4] * m[:, 7:]])
        return points - points.mean(axis=0)

    sizes = np.array([np.linalg.norm(tips(m)) for m in models])
    scales = np.exp(np.log(sizes).mean()) / sizes
    target = tips(models[0])
    for _ in range(5):
        turns = [Rotation.align_vectors(target, tips(m))[0].as_matrix() for m in models]
        moved = np.array(
            [similarity(s, R, 0, m) for s, R, m in zip(scales, turns, models, strict=True)]
        )
        target = np.mean([tips(m) for m in moved], axis=0)
    moved[..., :3] -= moved[..., :3].mean(axis=1, keepdims=True)
    return moved


def align(models, tol=1e-7):
    """Algorithm 3. After each sweep, one common scale restores the geometric mean of 1."""
    models = procrustes(models)
    log_size = np.log(models[..., 3]).mean()
    previous = np.inf
    while True:
        radii = models[..., 3].mean(axis=0)
        for i in range(len(models)):
            models[i] = _descend(models[i], mean(np.delete(models, i, axis=0), 1e-9), radii)
        models[..., :4] *= np.exp(log_size - np.log(models[..., 3]).mean())
        value = objective(models, radii)
        if previous - value < tol * value:
            return models
        previous = value


def _descend(model, target, radii):
    """Step 2: gradient descent on SO(3) x R+, by central differences."""

    def cost(parameters):
        return squared_dist(move(parameters, model), target, radii)

    rate = 0.5 / (np.sum(model[:, :3] ** 2) + 2 * np.sum(radii**2))
    while True:
        gradient = np.array([(cost(h) - cost(-h)) / 2e-5 for h in 1e-5 * np.eye(4)])
        model = move(-rate * gradient, model)
        if np.linalg.norm(rate * gradient) < 1e-6:
            return model
