"""The `Drawing` type, its geometry, its rasteriser and its file formats."""
