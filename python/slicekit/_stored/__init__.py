"""The verbs on arrays that h5py, Zarr or Dask holds."""
