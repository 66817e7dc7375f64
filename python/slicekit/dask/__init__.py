"""The verbs on Dask's arrays, for those that are larger than one machine.

They need the `dask` extra, and run on whichever scheduler Dask is using.
"""

from slicekit.dask._files import from_file
from slicekit.dask._reads import get
from slicekit.dask._writes import updated

__all__ = ["from_file", "get", "updated"]
