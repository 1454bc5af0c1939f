"""Where each vertex should move, and how far to trust that."""

from dataclasses import dataclass

import numpy as np

from lungseg.shape.edges import Evidence, Profiles
from lungseg.shape.skeleton import Skeleton

PITCH_MM = 2.0
CLEAR_EDGE = 0.3
RIB_WEIGHT = 0.5
FAT_WEIGHT = 0.3
NEAR_BONE_MM = (10.0, 18.0)
LEAST_TRUST = 0.1
AIR_BEYOND_MM = 4.0
INWARD = 3.0


@dataclass(frozen=True)
class Search:
    """The vertices to find targets for."""

    vertices_mm: np.ndarray
    normals: np.ndarray
    costal: np.ndarray
    on_bone: np.ndarray
    reach_mm: float
    tolerance_mm: float


def find_targets(search: Search, evidence: Evidence, skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """The move of each vertex along its normal, and its weight: a blend of what edges, bone and fat ask for."""
    profiles = evidence.along(search.vertices_mm, search.normals, search.reach_mm, PITCH_MM)
    to_edge_mm, found = _edges(profiles, search.reach_mm)

    ribbed = np.flatnonzero(search.on_bone)
    edges_mm = search.vertices_mm[ribbed] + search.normals[ribbed] * to_edge_mm[ribbed, None]
    by_bone = np.interp(skeleton.distance_mm(edges_mm), NEAR_BONE_MM, (1, LEAST_TRUST))
    found[ribbed] *= np.where(to_edge_mm[ribbed] > search.tolerance_mm, 1, by_bone)
    by_edge = found * trust(to_edge_mm / search.tolerance_mm, search.costal)

    blind = np.flatnonzero(search.costal & (by_edge < 0.5))
    to_rib_mm, by_rib = np.zeros((2, len(found)))
    pleura_mm = skeleton.pleura_mm(
        search.vertices_mm[blind], search.normals[blind], search.reach_mm / 2, 1.5 * search.reach_mm
    )
    blind, pleura_mm = blind[np.isfinite(pleura_mm)], pleura_mm[np.isfinite(pleura_mm)]
    to_rib_mm[blind] = pleura_mm
    by_rib[blind] = RIB_WEIGHT * (1 - 2 * by_edge[blind]) / np.hypot(1, pleura_mm / search.tolerance_mm)

    to_fat_mm, by_fat = _fat(profiles)
    by_fat *= FAT_WEIGHT * (1 - found) * (by_rib == 0) / (1 + (to_fat_mm / (2 * search.tolerance_mm)) ** 2)
    weights = by_edge + by_rib + by_fat
    return (by_edge * to_edge_mm + by_rib * to_rib_mm + by_fat * to_fat_mm) / np.maximum(weights, 1e-9), weights


def trust(misfit: np.ndarray, costal: np.ndarray) -> np.ndarray:
    """Disease moves an edge inwards and never outwards.

    Under the ribs an inward edge is most likely disease; elsewhere it may as well be the heart or the diaphragm.
    """
    inward = np.where(costal, (1 + misfit**2) ** -2, 1 / (1 + (misfit / INWARD) ** 2))
    return np.where(misfit > 0, (1 + (misfit / 2) ** 2) ** -0.5, inward)


def _edges(profiles: Profiles, reach_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The offset of each column's best edge, and from 0 to 1 how clear it is."""
    offsets_mm, rows = profiles.offsets_mm, np.arange(len(profiles.edge))[:, None]
    # An edge with more of the lung beyond it is that of a vessel or a lesion.
    beyond_mm = np.zeros_like(profiles.airy)
    beyond_mm[:, :-3] = np.cumsum(profiles.airy[:, :2:-1], axis=1)[:, ::-1] * PITCH_MM
    doubt = 1 + np.minimum(beyond_mm / AIR_BEYOND_MM, 2)
    best = (profiles.edge / doubt / (1 + (offsets_mm / reach_mm) ** 2)).argmax(1)[:, None]
    around = np.clip(best + np.arange(-1, 2), 0, len(offsets_mm) - 1)
    strengths = profiles.edge[rows, around]
    moves_mm = (strengths * offsets_mm[around]).sum(1) / np.maximum(strengths.sum(1), 1e-6)
    found = np.minimum(strengths[:, 1] / CLEAR_EDGE, 1) / doubt[rows, best][:, 0]
    submerged = (profiles.airy[:, len(offsets_mm) // 2 :].mean(1) > 0.7) & (profiles.airy[:, -1] > 0.5)
    return np.where(submerged, reach_mm, moves_mm), np.where(submerged, 1, found)


def _fat(profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
    """Airless lung ends where fat begins: the offset of the best such place, and how clear it is."""
    total = np.cumsum(profiles.foreign, axis=1)
    inside, outside = total[:, 5:-2] - total[:, :-7], (total[:, 7:] - total[:, 5:-2]) / 2
    offsets_mm = profiles.offsets_mm[5:-2]
    clear = outside * (1 - 2 * inside).clip(0)
    best = (clear / (1 + (offsets_mm / offsets_mm[-1]) ** 2)).argmax(1)
    return offsets_mm[best], clear[np.arange(len(best)), best]
