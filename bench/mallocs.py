"""Settings of glibc's malloc for a new process. The tuned one reuses all freed memory."""

MALLOCS = {"tuned": {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}, "default": {}}
