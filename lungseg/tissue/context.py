"""What surrounds a block: the features that tell consolidation from liver, heart and fluid.

Directions are mirrored for the right lung, so that +x always means outwards and both lungs teach one network.
"""

import numpy as np

from lungseg.anatomy.thorax import Thorax
from lungseg.imaging import morphology
from lungseg.imaging.pyramid import halve, repeat_twice, smooth
from lungseg.imaging.rays import DIRECTIONS, MOST_STEPS, first_hit
from lungseg.shape.mesh import neighbour_mean
from lungseg.shape.segmenter import ShapeResult
from lungseg.threads import together
from lungseg.tissue.blocks import Blocks

AIR, FAT, BONE = 1, 2, 3
_ALONG_NORMAL_MM = (-28, -18, -11, -6, 6, 11, 18, 28)
_IN_PLANE = [direction for direction in DIRECTIONS if direction[0] == 0]
_ON_AXIS = [direction for direction in DIRECTIONS if np.abs(direction).sum() == 1]


def soft_window(hu: np.ndarray) -> np.ndarray:
    """Fine steps from fat to enhancing tissue, coarse ones beyond."""
    return np.arcsinh((hu - 20) / 40) / 2


class Context:
    def __init__(self, thorax: Thorax, shape: ShapeResult, blocks: Blocks) -> None:
        self.blocks = blocks
        self.calm_hu = hu = smooth(thorax.hu)
        self.roughness = np.abs(thorax.hu - hu)
        self._hu = halve(thorax.hu)
        foreign = halve(thorax.gas | thorax.airways)
        # Fat is told from the blurred edge of air by having no air beside it.
        fat = halve((thorax.hu < -35) & ~morphology.dilate(hu < -220, 2, 2) | ~thorax.body)
        bone = halve(thorax.bone)
        airy = halve((thorax.hu < -220) & thorax.body & ~thorax.gas & ~thorax.airways)
        self._volumes, self._rays = together(
            lambda: self._neighbourhoods(shape, [airy, fat, bone, foreign, halve(thorax.airways)]),
            lambda: _cast_rays(airy > 0.5, (fat > 0.3) | (foreign > 0.3), bone > 0.2, blocks.step_mm),
        )
        self._soft_hu = soft_window(self._hu).reshape(-1)
        self.normals, self._per_vertex = _vertex_tables(shape)
        self._frames = _frames(thorax, shape)

    def _neighbourhoods(self, shape: ShapeResult, shares: list[np.ndarray]) -> list[tuple[int, np.ndarray]]:
        """Volumes, each with how often it was halved from the blocks."""
        blocks = self.blocks
        soft = ((self.calm_hu > -25) & (self.calm_hu < 170)).astype(np.float32)
        sums = [halve(soft), halve(soft * self.calm_hu), halve(soft * np.minimum(self.roughness, 60))]
        typical_hu, typical_roughness = (float(total.sum() / (sums[0].sum() + 1)) for total in sums[1:])
        distances = (blocks.to_shape_mm, blocks.to_matched_mm, blocks.to_aerated_mm)
        closed = [morphology.close(blocks.aerated, radius_mm, blocks.step_mm) for radius_mm in (12, 28, 56)]
        plain = [soft_window(self._hu), self._hu / 500, halve(shape.texture), *(smooth(mask) for mask in closed)]
        volumes = [(0, volume) for volume in (*plain, *(np.arcsinh(distance / 5) for distance in distances))]
        volumes.append((0, np.broadcast_to(np.float32(typical_hu / 30), self._hu.shape)))
        fields = [*shares, *sums]
        for halvings in range(4):
            *smoothed, weight, total_hu, total_roughness = (smooth(field) for field in fields)
            soft_hu = (total_hu + 0.02 * typical_hu) / (weight + 0.02)
            roughness = (total_roughness + 0.02 * typical_roughness) / (weight + 0.02) / (typical_roughness + 1)
            volumes += [(halvings, np.sqrt(share)) for share in smoothed]
            volumes += [(halvings, volume) for volume in (weight, soft_window(soft_hu), roughness)]
            fields = [halve(field) for field in fields]
        # Twice-halved volumes would show as steps, so all are brought to a common, finer grid.
        return [(min(n, 1), _refine(volume, n - 1, halve(self._hu).shape)) for n, volume in volumes]

    def describe(self, flat: np.ndarray) -> np.ndarray:
        """[feature, block] for blocks given by their flat index."""
        blocks = self.blocks
        index = np.stack(np.unravel_index(flat, blocks.sides.shape))
        left = blocks.sides.take(flat) == 2
        vertex = blocks.vertex.take(flat)
        halved = np.ravel_multi_index(tuple(index // 2), [(size + 1) // 2 for size in blocks.sides.shape])
        rows = [volume.take(halved if halvings else flat) for halvings, volume in self._volumes]
        rows += [left, *self._per_vertex.take(vertex, 1)]
        origin, extent = self._frames.take(left.view(np.uint8), 3).transpose(1, 0, 2, 3)
        rows += list(((index * np.float32(blocks.step_mm) - origin) / extent).reshape(-1, len(flat)))
        normals = self.normals.take(vertex, 1) / blocks.step_mm
        for offset_mm in _ALONG_NORMAL_MM:
            at = np.rint(index + offset_mm * normals).astype(int)
            rows.append(self._soft_hu.take(np.ravel_multi_index(tuple(at), blocks.sides.shape, mode="clip")))
        return np.array(rows + self._ray_rows(flat, left), np.float32)

    def _ray_rows(self, flat: np.ndarray, left: np.ndarray) -> list[np.ndarray]:
        rows = []
        for family, hits_by_direction in self._rays.items():
            taken = {direction: hits.take(flat) for direction, hits in hits_by_direction.items()}
            hits = np.stack([np.where(left, taken[z, y, x], taken[z, y, -x]) for z, y, x in taken])
            if family != "first":
                rows += list(_NEARNESS[AIR].take(hits))
                continue
            rows += [*(_NEARNESS[AIR] - _NEARNESS[FAT]).take(hits), *_NEARNESS[BONE].take(hits)]
            kinds = hits >> 6
            rows += [(kinds == kind).mean(0) for kind in (AIR, FAT, BONE)]
            # DIRECTIONS read backwards are the opposite directions.
            rows += [((kinds == AIR) & (kinds[::-1] == kind)).mean(0) for kind in (AIR, FAT, BONE)]
        return rows


def _nearness(kind: int) -> np.ndarray:
    codes = np.arange(256)
    return (np.exp(((codes & MOST_STEPS) - MOST_STEPS) / 10) * (codes >> 6 == kind)).astype(np.float32)


_NEARNESS = {kind: _nearness(kind) for kind in (AIR, FAT, BONE)}


def _refine(volume: np.ndarray, times: int, shape: tuple[int, ...]) -> np.ndarray:
    for remaining in range(times - 1, -1, -1):
        volume = smooth(repeat_twice(volume, tuple(-(-size // 2**remaining) for size in shape)))
    return np.ascontiguousarray(volume)


def _cast_rays(
    air: np.ndarray, fat: np.ndarray, bone: np.ndarray, step_mm: float
) -> dict[str, dict[tuple[int, ...], np.ndarray]]:
    wall = bone
    for _ in range(round(12 / step_mm)):  # ribs, drawn out along z, close into a wall
        wall = morphology.grow(wall, (0,))
    families = {
        "first": (np.select([air, bone, fat], [AIR, BONE, FAT]).astype(np.uint8), DIRECTIONS),
        "wall": (wall.view(np.uint8), _IN_PLANE),
        "air": (air.view(np.uint8), _ON_AXIS),
    }
    return {
        family: {direction: np.ascontiguousarray(first_hit(obstacles, direction)) for direction in directions}
        for family, (obstacles, directions) in families.items()
    }


def _vertex_tables(shape: ShapeResult) -> tuple[np.ndarray, np.ndarray]:
    """[axis, vertex] normals, and [feature, vertex]: where on the lung it is, and whether edges were found there."""
    normals, tables = [], []
    for side, surface in shape.surfaces.items():
        averaging = neighbour_mean(surface.faces)
        normal, support = averaging @ (averaging @ surface.normals), [surface.support]
        for rounds in (2, 12):
            support.append(support[-1])
            for _ in range(rounds):
                support[-1] = averaging @ support[-1]
        outward = (1, 1, -1 if side == 1 else 1)
        overall = np.full(len(normal), surface.support.mean())
        normals.append(normal)
        tables.append(
            np.column_stack(
                [surface.template_mm * outward / 100, normal * outward, surface.costal, *support[1:], overall]
            )
        )
    return np.concatenate(normals).T.astype(np.float32, order="C"), np.concatenate(tables).T.astype(
        np.float32, order="C"
    )


def _frames(thorax: Thorax, shape: ShapeResult) -> np.ndarray:
    """[frame, origin or extent, axis, side]: position within this lung's box, and from the top and back of both."""
    lows, highs = (
        np.array([extreme(surface.vertices_mm, 0) for surface in shape.surfaces.values()]).T
        for extreme in (np.min, np.max)
    )
    own = np.stack([lows, highs - lows])
    own[:, 2, 0] = highs[2, 0], lows[2, 0] - highs[2, 0]
    landmark = np.array([highs[0].max(), highs[1].max(), thorax.midline * thorax.lattice.step_mm])
    chest = np.stack([np.column_stack([landmark] * 2), [[100, 100], [100, 100], [-100, 100]]])
    return np.stack([own, chest]).astype(np.float32)
