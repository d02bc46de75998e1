"""A release as whole images and plain label files, which need no oddroad."""

from .layouts import export_coco, export_parquet, export_yolo

__all__ = ["export_coco", "export_parquet", "export_yolo"]
