"""The same jobs done with Open3D, as its tutorial on global registration does them."""

import numpy as np
import open3d as o3d

from nasion.face import Face, pixel_positions
from nasion.preparation.morphable_model import N_GRID_VERTICES, morphable_model

VOXEL_MM = 4.0
registration = o3d.pipelines.registration
o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)


class Finder:
    """4 mm voxels, normals, FPFH, RANSAC and ICP against our mean face, whose own features are made once."""

    def __init__(self) -> None:
        o3d.utility.random.seed(0)
        self.mean, self.mean_features = _described(morphable_model().mean[:N_GRID_VERTICES], towards=(0, 0, 1500))

    def nose_tip(self, points: np.ndarray) -> np.ndarray:
        """Find a face in points in the camera frame. Unlike nasion, Open3D is told where the sensor is."""
        cloud, features = _described(points, towards=(0, 0, 0))
        checks = [
            registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            registration.CorrespondenceCheckerBasedOnDistance(1.5 * VOXEL_MM),
        ]
        rough = registration.registration_ransac_based_on_feature_matching(
            self.mean, cloud, self.mean_features, features, True, 1.5 * VOXEL_MM,
            registration.TransformationEstimationPointToPoint(False), 3, checks,
            registration.RANSACConvergenceCriteria(100_000, 0.999),
        )  # fmt: skip
        return _icp(self.mean, cloud, rough.transformation).transformation[:3, 3]


def rigid_part(face: Face) -> o3d.geometry.PointCloud:
    """The nose, eyes and forehead of a prepared face, 2 mm apart, with normals."""
    x, y = pixel_positions()
    wanted = face.measured & (x % 2 == 0) & (y % 2 == 0) & (y > -10) & (y < 70) & (np.abs(x) < np.where(y < 22, 20, 50))
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(face.points[wanted].astype(float)))
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamHybrid(5.0, 30))
    return cloud


def nearest(probe: o3d.geometry.PointCloud, references: list[o3d.geometry.PointCloud]) -> int:
    """Which reference ICP fits best, starting from the pose that preparation found."""
    return int(np.argmin([_icp(probe, reference, np.eye(4)).inlier_rmse for reference in references]))


def _described(points: np.ndarray, towards: tuple[float, float, float]) -> tuple[o3d.geometry.PointCloud, object]:
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points.astype(float))).voxel_down_sample(VOXEL_MM)
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamHybrid(2 * VOXEL_MM, 30))
    cloud.orient_normals_towards_camera_location(np.array(towards, float))
    return cloud, registration.compute_fpfh_feature(cloud, o3d.geometry.KDTreeSearchParamHybrid(5 * VOXEL_MM, 100))


def _icp(source: object, target: object, start: np.ndarray) -> object:
    estimation = registration.TransformationEstimationPointToPlane()
    return registration.registration_icp(source, target, 1.5 * VOXEL_MM, start, estimation)
