"""The verbs on arrays that are sharded. JAX must be told its devices before it starts."""

import os
import subprocess
import sys
from pathlib import Path


def test_on_four_devices():
    devices = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    cases = Path(__file__).with_name("jax_sharding.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    subprocess.run(command, check=True, env=os.environ | devices)
