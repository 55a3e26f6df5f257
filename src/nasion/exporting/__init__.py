"""Faces out of nasion, for other tools: images, registered meshes with landmarks, aligned scans and embeddings."""

from nasion.exporting.images import FaceImages, face_images
from nasion.exporting.meshes import FaceMesh, face_mesh
from nasion.exporting.run import Export, export

__all__ = ["Export", "FaceImages", "FaceMesh", "export", "face_images", "face_mesh"]
