"""How 0.2.0.jaxexport was made: with slicekit at commit fd59449 and JAX 0.10.2, by

    PYTHONPATH=tests/python python tests/data/jax/make.py tests/data/jax/0.2.0.jaxexport

It calls the custom call with each verb, mode and reduction, and each token of the index text.
Every later release must run it, so never make it again: add a new file for new attributes.
"""

import sys
from pathlib import Path

import jax

import slicekit as sk
from test_stored_jax import FILL, INPUTS, SHAPE, calls


def program(x, value, **arrays):
    verbs = {
        "get": lambda index, options: sk.get(x, index, fill=FILL, **options),
        "updated": lambda index, options: sk.updated(x, index, value, **options),
        "embed": lambda index, options: sk.embed(value, SHAPE, index, **options),
    }
    return [verbs[verb](index, options) for verb, index, options in calls(**arrays)]


# Locations would hold the paths of this script and of the libraries.
jax.config.update("jax_traceback_in_locations_limit", 0)
allowed = [jax.export.DisabledSafetyCheck.custom_call("slicekit")]
exported = jax.export.export(jax.jit(program), platforms=["cpu"], disabled_checks=allowed)(**INPUTS)
Path(sys.argv[1]).write_bytes(exported.serialize())
