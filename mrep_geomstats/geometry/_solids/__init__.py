"""The numerical work behind :mod:`mrep_geomstats.geometry.solid_shapes`, in NumPy and SciPy."""
