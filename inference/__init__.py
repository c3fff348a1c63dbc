"""A picture in, a finished drawing out."""
