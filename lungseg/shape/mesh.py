"""Closed triangle meshes. Vertices are (z, y, x) in millimetres, and faces are wound so that normals point out."""

import numpy as np
from scipy import sparse


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each face's normal, as long as the face is large."""
    first, second, third = (vertices.take(corner, 0) for corner in faces.T)
    return np.cross(second - first, third - first) / 2


def vertex_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each vertex's normal, as long as its share of the surface is large."""
    shares = np.repeat(face_areas(vertices, faces).T / 3, 3, axis=1)
    return np.stack([np.bincount(faces.ravel(), share, len(vertices)) for share in shares], axis=1)


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    return unit(vertex_areas(vertices, faces))


def enclosed_ml(vertices: np.ndarray, faces: np.ndarray) -> float:
    return float((face_areas(vertices, faces) * vertices[faces[:, 0]]).sum() / 3000)


def adjacency(faces: np.ndarray) -> sparse.csr_array:
    """1 for each pair of vertices that share an edge."""
    start, end = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    links = sparse.csr_array((np.ones(2 * len(start)), (np.r_[start, end], np.r_[end, start])))
    links.data[:] = 1
    return links


def neighbour_mean(faces: np.ndarray) -> sparse.csr_array:
    """The matrix that gives each vertex the mean of its neighbours' values."""
    links = adjacency(faces)
    return sparse.csr_array(sparse.diags_array(1 / links.sum(1)) @ links)


def gaussian_bumps(vertices: np.ndarray, count: int, sigma_mm: float) -> np.ndarray:
    """Smooth functions on the vertices, one a column, centred on points that are spread evenly."""
    squared_mm = [((vertices - vertices[0]) ** 2).sum(1)]
    nearest = squared_mm[0]
    for _ in range(count - 1):
        squared_mm.append(((vertices - vertices[nearest.argmax()]) ** 2).sum(1))
        nearest = np.minimum(nearest, squared_mm[-1])
    # The floor keeps products of far-apart bumps from becoming denormal numbers, which are slow.
    return np.exp(-np.minimum(np.stack(squared_mm, axis=1) / (2 * sigma_mm**2), 14))
