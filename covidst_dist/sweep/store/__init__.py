"""The results folder, on a disk or in object storage."""
