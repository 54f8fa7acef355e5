"""Benchmarks that others wrote, and small tables with known answers. Run from benches/: `python -m outside.effects`."""

import os

# Processor seconds compare only if no library spins threads. This must precede the import of numpy.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
